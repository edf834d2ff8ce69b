#pragma once

#include <functional>
#include <vector>

#include "graph/graph.hpp"
#include "runtime/tensors.hpp"

namespace wgk::runtime {

using UploadProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

/// Brings constants to the device, through a few megabytes of host memory. Needs the context's
/// mutex.
class Uploader {
 public:
  explicit Uploader(UploadProgress progress) : progress_(std::move(progress)) {}

  /// Counts it in the total that the progress hears of.
  void expect(const graph::Constant& constant);
  Task<> upload(const graph::Constant& constant, LeasePtr lease);

 private:
  UploadProgress progress_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
  std::vector<std::byte> piece_;
};

}  // namespace wgk::runtime
