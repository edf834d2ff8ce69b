#include <nlohmann/json.hpp>

#include "../model/llama.hpp"
#include "program.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

// np.savez_compressed(i=np.array([2, 0]), spare=np.zeros(0))
constexpr std::string_view archive =
    "504b03042d000000080000002100834ff182ffffffffffffffff05001400692e6e7079010010009000000000000000"
    "48000000000000009bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e9369a1aea3a09e965f54529498179f5f94"
    "920a12774bcc294e058a17672416a402f91a463a9a3a0ab50a14002e2606540000504b03042d000000080000002100"
    "36485b73ffffffffffffffff0900140073706172652e6e707901001000800000000000000044000000000000009bec"
    "17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e9366a1aea3a09e965f54529498179f5f94920a12774bcc294e058a"
    "17672416a402f91a063a9a3a0ab50a14002e00504b01022d032d000000080000002100834ff1824800000090000000"
    "050000000000000000000000800100000000692e6e7079504b01022d032d00000008000000210036485b7344000000"
    "8000000009000000000000000000000080017f00000073706172652e6e7079504b050600000000020002006a000000"
    "fe0000000000";

struct ModelWorkspace : Workspace {
  ModelWorkspace() {
    Net net;
    const std::string picked = net("Gather", {net.constant(host(Floats{10, 20, 30}, {3})),
                                              net.input("i", {-1}, DType::int64)});
    const std::string size = net("Abs", {picked});
    net.graph += field(1, Net::node("Neg", {size}, "out/y.0"));
    write("m.onnx", net.bytes({"out/y.0"}));
    std::string bytes;
    for (std::size_t at = 0; at < archive.size(); at += 2) {
      bytes += static_cast<char>(std::stoi(std::string(archive.substr(at, 2)), nullptr, 16));
    }
    write("in.npz", bytes);
  }
};

}  // namespace

TEST_CASE_FIXTURE(Workspace, "generate prints a reply's tokens, also when the context fills") {
  for (const auto& [name, contents] : llama_files(1)) {
    write("lm/" + name, contents);
  }
  const auto tokens = nlohmann::json::parse(
      output("generate lm tokens=[1,2] --max-tokens 3 --json").c_str())["tokens"];
  const std::string printed =
      fmt::format("[{}, {}, {}]\n", tokens.at(0).dump(), tokens.at(1).dump(), tokens.at(2).dump());
  const Outcome full = wgk("generate lm/ tokens=[[1,2]] --context 5 --temperature 2 --top-k 1");
  CHECK(full.out == printed.c_str());
  CHECK(full.err == Contains("the context of 5 tokens is full"));
  CHECK(full.status == 1);

  CHECK(refusal("generate lm tokens=[64]") == Contains("outside the vocabulary of 64"));
  CHECK(refusal("generate lm tokens=[[1],[2]]") == Contains("one list of integers"));
  CHECK(refusal("generate lm tokens=[1] --top-p 2") == Contains("top_p is 2"));
  CHECK(refusal("generate lm tokens=[1] --weights int3", 2) == Contains("--weights"));
  CHECK(refusal("generate lm text=Hello", 2) == Contains("wgk.chat"));
  CHECK(refusal("generate lm/config.json tokens=[1]") == Contains("name the model's folder"));
}

TEST_CASE_FIXTURE(ModelWorkspace, "run takes a model, with lists of the declared type or a .npz") {
  const char* printed = "out/y.0: float32 [2]\n[-30.0000, -10.0000]\n";
  CHECK(output("run m.onnx i=[2,0]") == printed);
  CHECK(output("run m.onnx i=in.npz:i --no-fuse") == printed);
  CHECK(wgk("run m.onnx in.npz").err == Contains("\"spare\" is no input"));
  run("run m.onnx in.npz -o out/y.0=y.npy");
  CHECK(output("run Identity x=y.npy") == Contains("[-30.0000, -10.0000]"));

  CHECK(refusal("run m.onnx") == Contains("missing input \"i\""));
  CHECK(refusal("run m.onnx j=[1]") == Contains("unknown input \"j\""));
  CHECK(refusal("run m.onnx i=[0.5]") == Contains("not a value of type int64"));
  CHECK(refusal("run m.onnx i=[[1]]") == Contains("the model takes [n]"));
  CHECK(refusal("run m.onnx i=[3] -o z.npy") == Contains("index is out of range"));
  CHECK(!std::filesystem::exists(*this / "z.npy"));
  CHECK(refusal("run n.onnx i=[1]") == Contains("did you mean \"m.onnx\""));
  CHECK(refusal("run m.onnx i=[1] --variant x", 2) == Contains("for operators"));
  CHECK(refusal("run Softmax x=[1] --no-fuse", 2) == Contains("for models"));
  write("in.npz", read("in.npz").substr(0, 100));
  CHECK(refusal("run m.onnx in.npz") == Contains("cut short"));
}

TEST_CASE_FIXTURE(ModelWorkspace, "explain and bench count a model's dispatches") {
  const auto json = [&](const char* arguments) {
    return nlohmann::json::parse(output(arguments).c_str());
  };
  CHECK(json("explain m.onnx i=[1] --json")["dispatches"] == 2);
  CHECK(json("explain m.onnx i=[1] --json --no-fuse")["dispatches"] == 3);
  CHECK(output("explain m.onnx i=random:int64:9") == Contains("Abs Neg"));
  const nlohmann::json timed = json("bench m.onnx i=random:int64:9 --json");
  CHECK(timed["dispatches"] == 2);
  CHECK(timed["kernels"].size() == 2);
  // They come from different runs, so on a busy machine either can be the greater.
  CHECK(timed.at("wallSeconds").get<double>() > 0);
  CHECK(timed.at("gpuSeconds").get<double>() > 0);
}

TEST_CASE_FIXTURE(ModelWorkspace, "a model runs untuned beside a profile that does not fit") {
  write("p.json", "{}");
  for (const std::string command : {"run", "explain", "bench"}) {
    const Outcome outcome = wgk(command + " m.onnx i=[1] --profile p.json");
    CHECK(outcome.status == 0);
    CHECK(outcome.err == Contains("the profile is not applied"));
  }
  CHECK(refusal("run m.onnx i=[1] --profile q.json") == Contains("there is no profile"));
}

}  // namespace wgk::test
