#include "fuzz/target.hpp"
#include "io/tensor_file.hpp"

void wgk::fuzz::consume(std::string_view input) {
  const std::string_view name = input.size() % 2 == 0 ? "a" : "";
  io::parse_safetensor(input, "input.safetensors", name, {.cast = DType::float32});
}
