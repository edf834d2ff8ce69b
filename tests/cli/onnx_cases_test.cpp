#include <fmt/format.h>

#include "cli/program.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;
using Longs = std::vector<std::int64_t>;

// Protobuf, for fields below 16 and numbers below 128.
std::string number(int field, std::int64_t value) {
  return {static_cast<char>(field * 8), static_cast<char>(value)};
}

std::string nested(int field, const std::string& bytes) {
  REQUIRE(bytes.size() < 1U << 14U);
  return std::string{static_cast<char>((field * 8) + 2), static_cast<char>(bytes.size() | 128U),
                     static_cast<char>(bytes.size() >> 7U)} +
         bytes;
}

struct Tensor {
  template <class T>
  Tensor(std::string its_name, const Longs& shape, const std::vector<T>& values)
      : name(std::move(its_name)),
        type(std::is_same_v<T, float>    ? 1
             : std::is_same_v<T, double> ? 11
                                         : 7) {
    for (const std::int64_t length : shape) {
      proto += number(1, length);
    }
    proto += number(2, type) +
             nested(9, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }

  std::string name;
  int type;
  std::string proto;
};

std::string attribute(const std::string& name, int value) {
  const std::string is_int = "\xA0\x01\x02";
  return nested(5, nested(1, name) + number(3, value) + is_int);
}

struct OnnxFolders : Workspace {
  void add(const std::string& folder, const std::string& op, const std::vector<Tensor>& inputs,
           const std::vector<Tensor>& outputs, const std::string& attributes = "") const {
    std::string node = nested(4, op) + attributes;
    std::string ports;
    const auto add_side = [&](const std::string& side, int field, const std::vector<Tensor>& all) {
      for (std::size_t i = 0; i < all.size(); ++i) {
        node += nested(field, all[i].name);
        ports += nested(10 + field,
                        nested(1, all[i].name) + nested(2, nested(1, number(1, all[i].type))));
        write(fmt::format("{}/test_data_set_0/{}{}.pb", folder, side, i), all[i].proto);
      }
    };
    add_side("input_", 1, inputs);
    add_side("output_", 2, outputs);
    write(folder + "/model.onnx",
          number(1, 10) + nested(7, nested(1, node) + ports) + nested(8, number(2, 21)));
  }

  Tensor x{"in", {2, 2}, std::vector<float>{1, 5, 4, 2}};
};

TEST_CASE_FIXTURE(OnnxFolders,
                  "an ONNX folder gives a package its attributes, inputs and answers") {
  run("new Op");
  const auto answer = [&](float last) {
    add("t", "Op", {x}, {{"out", {2, 2}, std::vector<float>{3, 15, 12, last}}},
        attribute("factor", 3));
    return wgk("test ./Op --cases t").out;
  };
  CHECK(answer(6) == Contains("1 passed, 0 failed"));
  CHECK(answer(6.1F) == Contains("FAIL Op t/test_data_set_0 [plain]: y[1, 1] is 6, wanted 6.1"));
  write("t/data.json", R"({"rtol": 0.1})");
  CHECK(answer(6.1F) == Contains("1 passed, 0 failed"));
}

TEST_CASE_FIXTURE(OnnxFolders,
                  "inputs become arguments and attributes, and each operator finds its tests") {
  const Tensor sums{"out", {1, 2}, std::vector<float>{5, 7}};
  add("all/top", "TopK", {x, {"k", {1}, Longs{1}}},
      {{"v", {2, 1}, std::vector<float>{5, 4}}, {"i", {2, 1}, Longs{1, 0}}});
  add("all/named", "ReduceSum", {x, {"axes", {1}, Longs{0}}}, {sums});
  add("all/unnamed", "ReduceSum", {x, {"second", {1}, Longs{0}}}, {sums});
  add("all/wide", "ReduceSum", {{"in", {1}, std::vector<double>{1}}},
      {{"out", {1}, std::vector<double>{1}}});
  add("all/extra", "ReduceSum", {x, {"axes", {1}, Longs{0}}, {"more", {1}, Longs{0}}}, {sums});
  const doctest::String report = output("test TopK ReduceSum --cases all --sample");
  CHECK(report == Contains("3 passed, 0 failed, 2 skipped"));
  CHECK(report == Contains(R"(no input, attribute or argument for "more")"));
}

TEST_CASE_FIXTURE(OnnxFolders, "inputs that bear ONNX's names go to those ports, in any order") {
  const Tensor row{"X", {2}, std::vector<float>{3, 4}};
  add("t", "RMSNormalization", {{"scale", {2}, std::vector<float>{0, 1}}, row},
      {{"Y", {2}, std::vector<float>{0, 1.13137F}}});
  CHECK(output("test RMSNormalization --cases t --sample") == Contains("1 passed"));
}

TEST_CASE_FIXTURE(OnnxFolders, "a damaged ONNX folder is refused, by the file's name") {
  const auto why = [&] { return refusal("test Softmax --cases t"); };
  write("t/notes.txt", "");
  CHECK(why() == Contains("holds no ONNX test of Softmax"));
  add("t", "Softmax", {x}, {{"y", {4}, std::vector<float>{1}}});
  CHECK(why() == Contains("t/test_data_set_0/output_0.pb: "));
  std::filesystem::remove(*this / "t/test_data_set_0/input_0.pb");
  CHECK(why() == Contains("cannot read t/test_data_set_0/input_0.pb"));
  write("t/model.onnx", read("t/model.onnx").substr(0, 20));
  CHECK(why() == Contains("t/model.onnx: "));
}

}  // namespace
}  // namespace wgk::test
