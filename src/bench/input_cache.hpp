#pragma once

#include <cstdint>
#include <list>
#include <string>

#include "testing/cases.hpp"
#include "wgk/tensor.hpp"

namespace wgk::bench {

/// Keeps generated inputs on the device from case to case. Noise depends only on its recipe and on
/// each element's position, so a tensor also serves every smaller one of any shape.
class InputCache {
 public:
  explicit InputCache(std::uint64_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  /// No tensor if none fits.
  [[nodiscard]] Tensor find(const plan::Port& port, const testing::Data& data);
  /// Passes over data that depends on its shape, and ports that are written.
  void add(const plan::Port& port, const testing::Data& data, const Tensor& tensor);

 private:
  struct Entry {
    std::string recipe;
    Tensor tensor;
  };

  std::uint64_t capacity_bytes_;
  std::list<Entry> entries_;  ///< The last used first.
};

}  // namespace wgk::bench
