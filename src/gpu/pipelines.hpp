#pragma once

#include "gpu/lru_cache.hpp"
#include "gpu/queue.hpp"
#include "plan/plan.hpp"

namespace wgk::gpu {

/// Compiled shaders, found by their text, so that shapes which render alike share one.
class Pipelines {
 public:
  Pipelines(WGPUDevice device, const DeviceInfo& info, const Queue& queue, Statistics& statistics);

  PipelinePtr get(const plan::Pass& pass);

 private:
  [[nodiscard]] PipelinePtr compile(const plan::Pass& pass) const;

  WGPUDevice device_;
  const DeviceInfo& info_;
  const Queue& queue_;
  Statistics& statistics_;
  LruCache<PipelinePtr> cache_;
};

}  // namespace wgk::gpu
