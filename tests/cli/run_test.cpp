#include <array>
#include <string_view>

#include "cli/program.hpp"
#include "io/tensor_file.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

template <class T, std::size_t count>
std::string bytes_of(const std::array<T, count>& values) {
  return {reinterpret_cast<const char*>(values.data()), sizeof(values)};
}

std::string npy_of_123() {
  return io::npy_header(DType::float32, {3}) + bytes_of(std::array{1.F, 2.F, 3.F});
}

constexpr const char* softmax_of_123 = "y: float32 [3]\n[0.0900, 0.2447, 0.6652]\n";

TEST_CASE("run takes inline tensors of any type and rank") {
  const Workspace here;
  CHECK(here.output("run Softmax x='[1,2,3]'") == softmax_of_123);
  CHECK(here.output("run ai.onnx.Softmax x='[ 1., +2, 3e0, ]'") == softmax_of_123);
  CHECK(here.output("run Softmax x=[]") == "y: float32 [0]\n[]\n");
  CHECK(here.output("run ReduceSumSquare x=int32:[[1,2],[3,4]] axes=[0] keepdims=0") ==
        "y: int32 [2]\n[10, 20]\n");
  CHECK(here.output("run ./scale x=1.5 factor=4") == "y: float32 []\n6.0000\n");
  CHECK(here.output("run TopK x=[-inf,-nan] k=2 -o values=-") ==
        "values: float32 [2]\n[nan, -inf]\n");
}

TEST_CASE("a long output is abridged, except in JSON") {
  const Workspace here;
  CHECK(here.output("run ./scale x=random:float32:1000 factor=0") == Contains("0.0000, ..., "));
  const doctest::String json = here.output("run ReduceMax x=[[-inf],[0.1]] axes=[1] --json");
  CHECK(json == Contains("\"values\": [\n        \"-Infinity\",\n        0.1\n"));
}

TEST_CASE("a file may have any name") {
  const Workspace here;
  for (const std::string name : {"x.npy", "déjà vu=1.npy", "[1].npy", "random:x"}) {
    here.write(name, npy_of_123());
    CHECK(here.output("run Softmax 'x=" + name + "'") == softmax_of_123);
  }
  here.run("run ./scale x=x.npy factor=1 -o 'y=a=b c.npy'");
  CHECK(here.read("a=b c.npy") == npy_of_123());
}

TEST_CASE("float64 is refused until it is cast") {
  const Workspace here;
  here.write("x.npy", io::npy_header(DType::float32, {3}) + bytes_of(std::array{1., 2., 3.}));
  here.edit("x.npy", "<f4", "<f8");
  CHECK(here.refusal("run Softmax x=x.npy") == Contains("float64, which WebGPU lacks"));
  CHECK(here.output("run Softmax x=x.npy --cast float32") == softmax_of_123);
}

TEST_CASE("--cast converts a file of any type and a plain list, or says why not") {
  const Workspace here;
  here.write("i.npy", io::npy_header(DType::int32, {3}) + bytes_of(std::array{1, 2, 3}));
  here.write("big.npy", io::npy_header(DType::float32, {2}) + bytes_of(std::array{1.F, 7e4F}));
  CHECK(here.output("run Softmax x=i.npy --cast float32") == softmax_of_123);
  CHECK(here.output("run ReduceMax x=big.npy --cast int32") == "y: int32 [1]\n[70000]\n");
  CHECK(here.output("run ReduceMax x=[16777217] --cast int32") == "y: int32 [1]\n[16777217]\n");
  CHECK(here.refusal("run Softmax x=big.npy --cast float16") ==
        Contains("big.npy: element 1 is 70000, which float16 cannot hold"));
  for (const std::string call : {"big.npy --cast int32", "float32:[1] --cast float16"}) {
    CHECK(here.refusal("run Softmax x=" + call) == Contains("converts nothing"));
  }
  CHECK(here.refusal("bench Softmax --cast float16", 2) == Contains("--cast go with NAME=VALUE"));
}

TEST_CASE("--cast leaves an input that does not take the type") {
  const Workspace here;
  here.edit("scale/manifest.json", "\"inputs\": {", R"("inputs": {"at": {"dtype": "int64"}, )");
  here.write("at.npy", io::npy_header(DType::int64, {}) + bytes_of(std::array{std::int64_t{1}}));
  CHECK(here.output("run ./scale x=2 at=at.npy --cast float32") == "y: float32 []\n4.0000\n");
}

TEST_CASE("an output is not written under the name of another format") {
  const Workspace here;
  for (const std::string name : {"y.csv", "y.json", "y.npz", "y.safetensors", "y.npy.gz"}) {
    CHECK(here.refusal("run Softmax x=[1] -o " + name, 2) == Contains("the name of a .npy file"));
    CHECK_FALSE(std::filesystem::exists(here / name));
  }
  here.run("run ./scale x=[1,2,3] factor=1 -o y=plain");
  CHECK(here.read("plain") == npy_of_123());
}

TEST_CASE("a tensor comes from safetensors by its name") {
  const Workspace here;
  const std::string header = R"({"ln:f.weight":{"dtype":"F32","shape":[3],"data_offsets":[0,12]}})";
  here.write("m.safetensors", bytes_of(std::array{std::uint64_t{header.size()}}) + header +
                                  bytes_of(std::array{1.F, 2.F, 3.F}));
  CHECK(here.output("run Softmax x=m.safetensors:ln:f.weight") == softmax_of_123);
  CHECK(here.refusal("run Softmax x=m.safetensors:ln:f.wieght") ==
        Contains("did you mean \"ln:f.weight\""));
}

TEST_CASE("files hold the logical type, and optional outputs come on request") {
  const Workspace here;
  CHECK(here.output("run ArgMin x=[3,1,2] -o i.npy") == "");
  CHECK(here.read("i.npy") ==
        io::npy_header(DType::int64, {1}) + bytes_of(std::array{std::int64_t{1}}));
  CHECK(here.output("run LayerNormalization x=[1,3] scale=[1,1] -o mean=-") ==
        "mean: float32 [1]\n[2.0000]\n");
}

TEST_CASE("a failure leaves every output as it was") {
  const Workspace here;
  here.write("y.npy", "kept");
  const std::string call = "run LayerNormalization x=[1,3] scale=[1,1] -o y=y.npy ";
  CHECK(here.refusal(call + "axis=2") == Contains("axis 2"));
  CHECK(here.refusal(call + "-o mean=missing/m.npy") == Contains("cannot write missing/m.npy"));
  CHECK(here.refusal(call + "-o mean=scale") == Contains("it is a folder"));
  CHECK(here.refusal(call + "-o mean=./y.npy", 2) == Contains("two outputs"));
  CHECK(here.read("y.npy") == "kept");
  // y.npy, the package and the two captured streams.
  CHECK(std::ranges::distance(std::filesystem::directory_iterator(here.path())) == 4);
}

TEST_CASE("a file that the device cannot take is refused by its header") {
  const Workspace here;
  // A sparse file, which no machine's memory holds.
  const std::string header = io::npy_header(DType::float32, {1 << 19, 1 << 19});
  here.write("x.npy", header);
  std::filesystem::resize_file(here / "x.npy", header.size() + (std::uint64_t{4} << 38));
  CHECK(here.refusal("run Softmax x=x.npy") == Contains("over the device's"));
  CHECK(here.refusal("explain Softmax x=x.npy") == Contains("over the device's"));
  CHECK(here.output("bench Softmax x=x.npy") == Contains("the device has room for"));
}

TEST_CASE("a misspelt path gets the nearest one") {
  const Workspace here;
  here.write("logits.npy", npy_of_123());
  CHECK(here.refusal("run Softmax x=logist.npy") == Contains("did you mean \"logits.npy\""));
  CHECK(here.refusal("run ./scael/ x=[1]") == Contains("did you mean \"scale\""));
  CHECK(here.refusal("list --kernels scael") == Contains("did you mean \"scale\""));
  CHECK(here.refusal("test Softmax --cases scale/tset.json") ==
        Contains("did you mean \"test.json"));
  CHECK(here.refusal("run Softmax x=[1] -o lr=0.1.npy") == Contains("./lr=0.1.npy"));
  here.write("scale/header.wgsl", "");
  here.edit("scale/scale.wgsl.jinja", "@compute", "{% include 'haeder.wgsl' %}@compute");
  CHECK(here.refusal("run ./scale x=[1]") == Contains("did you mean \"header.wgsl\""));
}

TEST_CASE("a comment in Latin-1 changes no result") {
  const Workspace here;
  here.edit("scale/scale.wgsl.jinja", "  y[id.x]", "  // caf\xE9\n  y[id.x]");
  CHECK(here.output("run ./scale x=1.5 factor=4") == "y: float32 []\n6.0000\n");
}

TEST_CASE("a chain that would overflow the shader compiler's stack is refused") {
  const auto run_with = [](const std::string& statement) {
    const Workspace here;
    here.edit("scale/scale.wgsl.jinja", "  y[id.x]", statement + "  y[id.x]");
    return here.wgk("run ./scale x=1.5 factor=4");
  };
  CHECK(run_with("state = state" + repeat(" | state", 4096) + ";").out == Contains("6.0000"));
  CHECK(run_with(repeat("if (1 > 2 - 1) {} else {}", 5000)).out == Contains("6.0000"));
  CHECK(run_with("state = state" + repeat(" + min(state, 1u)", 20000) + ";").err ==
        Contains("over 4096 operators or else-branches are chained"));
  CHECK(run_with("if (state == 0u) {}" + repeat(" else if (state == 1u) { return; }", 20000)).err ==
        Contains("over 4096 operators or else-branches"));
}

TEST_CASE("a bad tensor's message names the cause") {
  const Workspace here;
  for (const auto& [text, cause] : Files{{"[[1,2],[3]]", "lengths 2 and 1"},
                                         {"[1,[2]]", "mix numbers and lists"},
                                         {"[1, 2]", "needs quotes"},
                                         {"'[1 2]'", "expected \",\" or \"]\""},
                                         {"[1,,2]", "expected a number or a list"},
                                         {"int8:[200]", "\"200\" is not a value of type int8"},
                                         {"float16:[1e5]", "not a value of type float16"},
                                         {"random:float32:2x-3", "is not a shape"},
                                         {"random:float32:1000000x1000000", "over the device's"},
                                         {"absent.npy", "there is no file \"absent.npy\""}}) {
    CHECK(here.refusal("run Softmax x=" + text) == Contains(cause.c_str()));
  }
}

}  // namespace
}  // namespace wgk::test
