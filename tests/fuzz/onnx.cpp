#include <span>

#include "fuzz/target.hpp"
#include "wgk/model.hpp"

void wgk::fuzz::consume(std::string_view input) {
  ModelFile::from_bytes(std::as_bytes(std::span{input}));
}
