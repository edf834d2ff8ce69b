#include "net.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

Floats run(const ModelFile& file, const Floats& x) {
  const Device& gpu = shared_device();
  return Model(gpu, file).run({{"x", upload_row(gpu, x)}}).begin()->second.read<float>();
}

doctest::String refusal(const std::string& bytes, ErrorCode code = ErrorCode::invalid_file) {
  return failure(code, [&] { ModelFile::from_bytes(std::as_bytes(std::span{bytes})); });
}

constexpr std::int64_t external_count = 20000;

/// x + w[:2], where w lies at `location`.
std::string with_external_weights(const std::string& location, std::uint64_t offset = 0) {
  Net net;
  const auto entry = [](const std::string& key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  net.graph += field(5, Net::tensor_head("w", DType::float32, {external_count}) +
                            entry("location", location) + entry("offset", std::to_string(offset)) +
                            number_field(14, 1));
  const std::string y =
      net("Add", {net.input("x", {2}), net("Slice", {"w", net.integers({0}), net.integers({2})})});
  return net.bytes({y});
}

std::string weights(float value) {
  const Floats all(external_count, value);
  return {reinterpret_cast<const char*>(all.data()), 4 * all.size()};
}

}  // namespace

TEST_CASE("nodes may come in any order, and an input may go unused") {
  Net net;
  net.input("x", {-1});
  net.graph +=
      field(1, Net::node("Add", {"a", "x"}, "y")) + field(1, Net::node("Mul", {"x", "x"}, "a"));
  CHECK(run(net.file({"y"}), {2, 3}) == Floats{6, 12});
  CHECK(run(net.file({net.constant(host(Floats{7}, {1}))}), {2}) == Floats{7});
  CHECK(run(net.file({"x"}), {2}) == Floats{2});
}

TEST_CASE("a local function is inlined, with its attributes") {
  Net net;
  const std::string slope = field(5, field(1, "alpha") + field(21, "slope") + number_field(20, 1));
  net.rest = field(25, field(1, "Leak") + field(10, "mine") + field(4, "a") + field(5, "b") +
                           field(7, Net::node("LeakyRelu", {"a"}, "b") + slope));
  net.input("x", {2});
  net.graph += field(1, Net::node("Leak", {"x"}, "y", {{"slope", 0.5}}) + field(7, "mine"));
  CHECK(run(net.file({"y"}), {-4, 3}) == Floats{-2, 3});

  net.rest = field(25, field(1, "Leak") + field(10, "mine") + field(4, "a") + field(5, "b") +
                           field(7, Net::node("Leak", {"a"}, "b") + field(7, "mine")));
  CHECK(quick_refusal([&] { (void)net.file({"y"}); }) == Contains("nested over 32 deep"));
}

TEST_CASE("early opsets keep their own meaning") {
  Net net;
  net.opset = 7;
  const std::string x = net("Reshape", {net.input("x", {4}), net.integers({1, 2, 2})});
  CHECK(run(net.file({net("Softmax", {x})}), {1, 1, 1, 1}) == Floats(4, 0.25));
  CHECK(run(net.file({net("ReduceSum", {x}, {{"axes", Longs{1}}})}), {1, 2, 3, 4}) == Floats{4, 6});
  CHECK(run(net.file({net("Clip", {x}, {{"max", 2.5}})}), {1, 2, 3, 4}) == Floats{1, 2, 2.5, 2.5});
  CHECK(run(net.file({net("LayerNormalization", {x, net.real(2)}, {{"epsilon", 0.0}})}),
            {1, 3, 7, 5}) == Floats{-2, 2, 2, -2});
  net.opset = 6;
  CHECK(run(net.file({x}), {1, 2, 3, 4}) == Floats{1, 2, 3, 4});
  CHECK(refusal(net.bytes({net("Add", {x, x})}), ErrorCode::unsupported) ==
        Contains("Add at opset 6"));
  net.opset = 99;
  CHECK(refusal(net.bytes({x}), ErrorCode::unsupported) == Contains("opset 99"));
}

TEST_CASE("what is missing is counted, in a few lines") {
  Net net;
  std::string y = net.input("x", {2});
  for (int index = 0; index < 3000; ++index) {
    y = net(index % 3 == 0 ? fmt::format("Rare{}", index) : "Frequent", {y});
  }
  const doctest::String message = refusal(net.bytes({y}), ErrorCode::unsupported);
  CHECK(message == Contains("lacks: Frequent (2000), Rare"));
  CHECK(message.size() < 600);

  Net typed;
  const std::string x = typed.input("x", {-1});
  CHECK(refusal(Net(typed).bytes({"z"})) == Contains("nothing defines the value \"z\""));
  Net wide = typed;
  CHECK(refusal(wide.bytes({wide("Cast", {x}, {{"to", 11}})}), ErrorCode::unsupported) ==
        Contains("float64"));
  CHECK(refusal(typed.bytes({typed("Transpose", {x}, {{"novel", 1}})}), ErrorCode::unsupported) ==
        Contains("attribute novel"));
}

TEST_CASE("a damaged file is refused by its cause") {
  Net net;
  const std::string whole =
      net.bytes({net("Gemm", {net.input("x", {2, 3}), net.weight({3, 2})}, {{"alpha", 2.0}})});
  for (std::size_t size = 1; size < whole.size(); ++size) {
    CHECK(refusal(whole.substr(0, size)) == Contains("cut short"));
  }
  CHECK(refusal("") == Contains("empty"));
  CHECK(refusal("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n") ==
        Contains("Git LFS pointer"));
  CHECK(refusal("<!DOCTYPE html><html>") == Contains("no ONNX"));

  int refused = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    for (const int flip : {0x01, 0x08, 0x80}) {
      std::string garbled = whole;
      garbled[at] = static_cast<char>(garbled[at] ^ flip);
      try {
        ModelFile::from_bytes(std::as_bytes(std::span{garbled}));
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 100);

  for (const std::string second : {"", "x"}) {
    Net misnamed;
    const std::string y = misnamed("Neg", {misnamed.input("x", {2})});
    misnamed.input(second, {2});
    CHECK(refusal(misnamed.bytes({y})) == Contains("no name of its own"));
  }

  Net cyclic;
  cyclic.graph = field(1, Net::node("Neg", {"b"}, "a")) + field(1, Net::node("Neg", {"a"}, "b"));
  CHECK(refusal(cyclic.bytes({"a"})) == Contains("depends on itself"));
}

TEST_CASE("external weights are read from the model's folder, and from nowhere else") {
  const TempFolder folder(Files{{"secret.data", weights(9)}, {"model/w.data", "abc" + weights(1)}});
  const auto open = [&](const std::string& location, std::uint64_t offset = 0) {
    folder.write("model/m.onnx", with_external_weights(location, offset));
    return ModelFile(folder / "model/m.onnx");
  };
  CHECK(run(open("w.data", 3), {1, 2}) == Floats{2, 3});
  CHECK(ModelFile::external_files(folder / "model/m.onnx") == std::vector<std::string>{"w.data"});

  std::filesystem::create_symlink("../secret.data", folder / "model/link.data");
  for (const std::string& location :
       {std::string("../secret.data"), (folder / "secret.data").string(),
        std::string("link.data")}) {
    CHECK(failure(ErrorCode::invalid_file, [&] { open(location); }) ==
          Contains("the model's folder"));
  }
  CHECK(failure(ErrorCode::invalid_file, [&] { open("w.data", 4); }) == Contains("cut short"));
  CHECK(failure(ErrorCode::invalid_file, [&] { open("w.dat"); }) ==
        Contains("did you mean \"w.data\""));
  CHECK(refusal(with_external_weights("w.data")) == Contains("by its path"));

  const ModelFile opened = open("w.data");
  folder.write("model/w.data", weights(5));
  CHECK(failure(ErrorCode::invalid_file, [&] { run(opened, {1, 2}); }) == Contains("has changed"));
}

TEST_CASE("the links of the Hub's cache lead to its blobs, past 4 GiB too") {
  constexpr std::uint64_t offset = (std::uint64_t{1} << 32U) + 2;
  const TempFolder cache(
      Files{{"blobs/a", with_external_weights("w.data", offset)}, {"snapshots/c/README.md", ""}});
  std::ofstream(cache / "blobs/b", std::ios::binary).seekp(offset) << weights(3);
  std::filesystem::create_symlink("../../blobs/a", cache / "snapshots/c/m.onnx");
  std::filesystem::create_symlink("../../blobs/b", cache / "snapshots/c/w.data");
  CHECK(run(ModelFile(cache / "snapshots/c/m.onnx"), {1, 2}) == Floats{4, 5});
}

}  // namespace wgk::test
