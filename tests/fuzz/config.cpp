// A language model's config.json and, after a form feed, its generation_config.json.
#define DOCTEST_CONFIG_IMPLEMENT  // The helpers that write the weights refer to it.
#include <fstream>

#include "decoder/decoder.hpp"
#include "fuzz/target.hpp"
#include "model/llama.hpp"

void wgk::fuzz::consume(std::string_view input) {
  static const test::TempFolder folder(test::llama_files(1));
  const std::size_t middle = std::min(input.find('\f'), input.size());
  std::ofstream(folder / "config.json") << input.substr(0, middle);
  std::ofstream(folder / "generation_config.json")
      << (middle < input.size() ? input.substr(middle + 1) : "{}");
  decoder::read_decoder(decoder::find_files(folder.path()), {.context = 16});
}
