#include "llama.hpp"
#include "wgk/wgk.h"

namespace wgk::test {
namespace {

/// "CODE: message", or nothing.
std::string said(wgk_error* error) {
  const std::string text =
      error != nullptr ? fmt::format("{}: {}", wgk_error_code(error), wgk_error_message(error))
                       : "";
  wgk_error_free(error);
  return text;
}

}  // namespace

TEST_CASE("C runs a model, and refuses bad arguments") {
  wgk_device* device = nullptr;
  CHECK(said(wgk_device_open(R"({"quite": true})", &device))
            .starts_with(R"(0: unknown option "quite")"));
  REQUIRE(said(wgk_device_open(R"({"quiet": true, "without": ["subgroups"]})", &device)) == "");
  Net net;
  const std::string negated = net("Neg", {net.input("x", {2})});
  const TempFolder folder(Files{{"m.onnx", net.bytes({negated})}});
  wgk_model* model = nullptr;
  CHECK(said(wgk_model_load(device, "nowhere.onnx", nullptr, &model)).starts_with("2: "));
  REQUIRE(said(wgk_model_load(device, (folder.path() / "m.onnx").c_str(), nullptr, &model)) == "");
  CHECK(wgk_model_input(model, 1) == nullptr);

  std::array<float, 2> values{3, -4};
  const std::int64_t length = 2;
  wgk_tensor* x = nullptr;
  CHECK(said(wgk_tensor_upload(device, -1, &length, 1, values.data(), 8, &x)) ==
        "0: -1 is no element type");
  CHECK(said(wgk_tensor_upload(device, WGK_FLOAT32, &length, 1, nullptr, 8, &x)) ==
        "0: an argument is NULL");
  REQUIRE(said(wgk_tensor_upload(device, WGK_FLOAT32, &length, 1, values.data(), 8, &x)) == "");
  wgk_device_free(device);
  wgk_tensors* inputs = nullptr;
  wgk_tensors* outputs = nullptr;
  wgk_tensor* y = nullptr;
  REQUIRE(said(wgk_tensors_new(&inputs)) == "");
  REQUIRE(said(wgk_tensors_set(inputs, wgk_model_input(model, 0), x)) == "");
  REQUIRE(said(wgk_model_run(model, inputs, &outputs)) == "");
  CHECK(std::string(wgk_tensors_name(outputs, 0)) == wgk_model_output(model, 0));
  CHECK(said(wgk_tensors_get(outputs, "other", &y)).starts_with("0: unknown tensor"));
  REQUIRE(said(wgk_tensors_get(outputs, wgk_model_output(model, 0), &y)) == "");
  CHECK(
      (wgk_tensor_dtype(y) == WGK_FLOAT32 && wgk_tensor_rank(y) == 1 && *wgk_tensor_shape(y) == 2));
  CHECK(said(wgk_tensor_read(y, values.data(), 4)) != "");
  CHECK(said(wgk_tensor_read(y, values.data(), wgk_tensor_bytes(y))) == "");
  CHECK(values == std::array<float, 2>{-3, 4});
  wgk_model_free(model);
  std::ranges::for_each(std::array{inputs, outputs}, wgk_tensors_free);
  std::ranges::for_each(std::array{x, y}, wgk_tensor_free);
}

TEST_CASE("C generates the tokens that C++ does") {
  const TempFolder folder(llama_files(1));
  wgk_device* device = nullptr;
  wgk_language_model* model = nullptr;
  wgk_generation* generation = nullptr;
  REQUIRE(said(wgk_device_open(R"({"quiet": true})", &device)) == "");
  REQUIRE(said(wgk_language_model_load(device, folder.path().c_str(), R"({"context": 64})",
                                       &model)) == "");
  const std::vector<Token> prompt{4, 2};
  CHECK(said(wgk_generate(model, prompt.data(), 2, R"({"topK": 1.5})", &generation)) ==
        "0: topK: expected a whole number, not 1.5");
  REQUIRE(said(wgk_generate(model, prompt.data(), 2,
                            R"({"maxTokens": 5, "temperature": 9, "seed": 3})", &generation)) ==
          "");
  wgk_language_model_free(model);
  wgk_device_free(device);
  Token token = 0;
  const LanguageModel same(shared_device(), folder.path(), {.context = 64});
  for (const Token wanted : same.generate(prompt, {.max_tokens = 5, .temperature = 9, .seed = 3})) {
    CHECK(said(wgk_generation_next(generation, &token)) == "");
    CHECK(token == wanted);
  }
  CHECK(said(wgk_generation_next(generation, &token)) == "");
  CHECK(token == -1);
  wgk_generation_free(generation);
}

}  // namespace wgk::test
