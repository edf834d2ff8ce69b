#pragma once

#include <functional>
#include <unordered_map>

#include "gpu/queue.hpp"

namespace wgk::gpu {

/// Compiled shaders, found by their text, so that shapes which render alike share one.
class Pipelines {
 public:
  /// `on_eviction` must drop what other caches hold of a pipeline, or its memory would stay taken.
  Pipelines(WGPUDevice device, const DeviceInfo& info, const Queue& queue, Statistics& statistics,
            std::uint64_t budget, std::function<void(const PipelinePtr&)> on_eviction);

  /// Starts a compile if need be, and returns at once.
  PipelinePtr get(Shader shader);
  /// Must be awaited before the device closes.
  Task<> finish_compiles();
  /// Notes a use that did not come through `get`.
  void touch(const Pipeline& pipeline) { pipeline.last_use = ++uses_; }
  [[nodiscard]] bool holds(const Pipeline& pipeline) const { return pipeline.last_use != 0; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  [[nodiscard]] std::uint64_t bytes_of(std::string_view key) const;
  void evict(const std::string& key);

  WGPUDevice device_;
  const DeviceInfo& info_;
  const Queue& queue_;
  Statistics& statistics_;
  std::uint64_t budget_;
  std::function<void(const PipelinePtr&)> on_eviction_;
  std::unordered_map<std::string, PipelinePtr> cache_;
  std::vector<Signal> compiles_;
  std::uint64_t bytes_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace wgk::gpu
