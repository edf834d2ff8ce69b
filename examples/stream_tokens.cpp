// Streams a language model's reply as token ids. The first run downloads 270 MB.
#include <iostream>
#include <vector>
#include <wgk/hub.hpp>
#include <wgk/wgk.hpp>

int main() try {
  const wgk::Device gpu;
  const wgk::LanguageModel model(
      gpu, wgk::hub::fetch_language_model("HuggingFaceTB/SmolLM2-135M-Instruct"));
  // "What is the capital of France?", in the model's chat template.
  const std::vector<wgk::Token> prompt{1,    4093, 198, 1780, 314, 260, 3575, 282,
                                       4649, 47,   2,   198,  1,   520, 9531, 198};
  for (const wgk::Token token : model.generate(prompt, {.max_tokens = 32, .temperature = 0})) {
    std::cout << token << '\n' << std::flush;
  }
} catch (const wgk::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
