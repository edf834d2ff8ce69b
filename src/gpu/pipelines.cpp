#include "gpu/pipelines.hpp"

#include <algorithm>

namespace wgk::gpu {

Pipelines::Pipelines(WGPUDevice device, const DeviceInfo& info, const Queue& queue,
                     Statistics& statistics, std::uint64_t budget,
                     std::function<void(const PipelinePtr&)> on_eviction)
    : device_(device),
      info_(info),
      queue_(queue),
      statistics_(statistics),
      budget_(budget),
      on_eviction_(std::move(on_eviction)) {}

// No driver tells. wgk's own shaders take 1.5 to 4 MB each on lavapipe, and 0.4 to 1 on NVIDIA's.
std::uint64_t Pipelines::bytes_of(std::string_view key) const {
  return (info_.is_software ? 160 : 48) * std::max<std::uint64_t>(key.size(), 4096);
}

void Pipelines::evict(const std::string& key) {
  const auto evicted = cache_.extract(key);
  evicted.mapped()->last_use = 0;
  on_eviction_(evicted.mapped());
  bytes_ -= bytes_of(evicted.key());
}

PipelinePtr Pipelines::get(Shader shader) {
  std::string key(shader.bindings.begin(), shader.bindings.end());
  key += '\0';
  key += shader.wgsl;
  if (const auto cached = cache_.find(key); cached != cache_.end()) {
    if (cached->second->ready.error() == nullptr) {
      touch(*cached->second);
      return cached->second;
    }
    evict(key);
  }
  queue_.events().check_alive();
  const auto pipeline = std::make_shared<Pipeline>();
  backend::compile(device_, info_, std::move(shader), pipeline);
  std::erase_if(compiles_, [](const Signal& ready) { return ready.is_complete(); });
  compiles_.push_back(pipeline->ready);
  ++statistics_.pipelines_compiled;
  bytes_ += bytes_of(key);
  while (bytes_ > budget_ && !cache_.empty()) {
    evict(std::ranges::min_element(cache_, {}, [](const auto& entry) {
            return entry.second->last_use;
          })->first);
  }
  touch(*pipeline);
  cache_.emplace(std::move(key), pipeline);
  return pipeline;
}

Task<> Pipelines::finish_compiles() {
  const std::vector<Signal> started = compiles_;
  for (const Signal& ready : started) {
    co_await ready;
  }
}

}  // namespace wgk::gpu
