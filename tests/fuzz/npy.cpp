#include "fuzz/target.hpp"
#include "io/tensor_file.hpp"

void wgk::fuzz::consume(std::string_view input) {
  io::parse_npy(input, "input.npy", {.cast = DType::float32});
}
