#include "runtime/context.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/fail.hpp"
#include "gpu/adapter.hpp"
#include "gpu/check.hpp"
#include "package/tree.hpp"
#include "runtime/programs.hpp"

namespace wgk::runtime {
namespace {

constexpr std::size_t max_loaded_packages = 512;

}  // namespace

Context::Context(gpu::backend::OpenDevice opened, WGPUAdapter adapter, WGPUInstance instance,
                 Budget its_budget)
    : forks_at_opening(gpu::backend::fork_count()),
      budget(its_budget),
      device(std::move(opened)),
      info(gpu::describe(handle(), adapter)),
      queue(instance, device, info, statistics),
      pool(handle(), limit("maxBufferSize"), queue, statistics, budget.buffers,
           [this] { bound_work.clear(); }),
      pipelines(handle(), info, queue, statistics, budget.pipelines,
                [this](const gpu::PipelinePtr& evicted) {
                  programs.erase_if([&](const ProgramPtr& program) {
                    return std::ranges::count(program->steps, evicted, &Program::Step::pipeline) !=
                           0;
                  });
                  bound_work.clear();
                }),
      programs(budget.plans),
      bound_work(budget.bind_groups),
      loaded(max_loaded_packages) {}

// A software adapter's subgroup size follows the CPU's vector width, and is the same in every
// pipeline.
Task<> Context::measure() {
  if (!info.is_software || !info.features.contains("subgroups")) {
    co_return;
  }
  const std::string name = "lib/runtime/subgroup-size.wgsl";
  const gpu::PipelinePtr probe = pipelines.get(
      {name, std::string(package::embedded_text(name)), {WGPUBufferBindingType_Storage}});
  co_await probe->ready;
  gpu::throw_if_refused(probe->ready, "cannot measure the device");
  std::uint32_t size = 0;
  const Range result{
      gpu::create_buffer(handle(), sizeof size, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc),
      0, sizeof size};
  auto work = std::make_shared<gpu::Work>(gpu::Work{.name = name, .writes = {result}});
  work->dispatches.push_back(
      {probe, gpu::create_bind_group(handle(), *probe, {&result, 1}), {1, 1, 1}});
  queue.push(std::move(work));
  const gpu::Queue::Sink keep = [&](std::uint64_t, auto bytes) {
    std::memcpy(&size, bytes.data(), sizeof size);
  };
  co_await queue.read(result, keep);
  info.subgroup_min_size = info.subgroup_max_size = size;
  statistics = {};
}

Task<> Context::close() {
  co_await pipelines.finish_compiles();
  co_await queue.drain();
}

Task<> Context::trim() {
  pool.free_idle();
  co_await queue.drain();
  queue.free_staging();
  write_staging.clear();
}

void Context::collect() {
  const std::scoped_lock guard(returned_mutex);
  for (BufferPtr& buffer : std::exchange(returned, {})) {
    pool.give_back(std::move(buffer));
  }
}

void Context::give_back(BufferPtr buffer) {
  // The driver's memory may be shared with the parent, so the child frees none of it.
  if (is_inherited()) {
    std::ignore = new BufferPtr(std::move(buffer));
    return;
  }
  if (const std::unique_lock held(mutex, std::try_to_lock); held) {
    pool.give_back(std::move(buffer));
  } else {
    const std::scoped_lock guard(returned_mutex);
    returned.push_back(std::move(buffer));
  }
}

Lease::Lease(ContextPtr context, std::uint64_t bytes, Contents contents)
    : context_(std::move(context)),
      buffer_(context_->pool.take(bytes, contents)),
      from_pool_(true) {}

Lease::Lease(ContextPtr context, WGPUBuffer callers_buffer)
    : context_(std::move(context)),
      buffer_(context_->pool.adopt(callers_buffer)),
      from_pool_(false) {}

Lease::~Lease() {
  if (from_pool_) {
    context_->give_back(std::move(buffer_));
  }
}

Task<LeasePtr> lease(const ContextPtr& context, std::uint64_t bytes, Contents contents) {
  co_await context->queue.keep_up();
  for (bool is_trimmed = false;; is_trimmed = true) {
    try {
      const auto leased = std::make_shared<const Lease>(context, bytes, contents);
      co_await leased->buffer()->created;
      leased->buffer()->check_created();
      co_return leased;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory || is_trimmed) {
        throw;
      }
    }
    co_await context->trim();
  }
}

Task<std::vector<LeasePtr>> lease_all(const ContextPtr& context, std::vector<std::uint64_t> sizes,
                                      Contents contents, std::string what) {
  const std::uint64_t needed = std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0});
  const std::uint64_t used = context->statistics.live_bytes;
  std::vector<LeasePtr> leases;
  try {
    for (std::size_t index = 0; index < sizes.size() && used + needed <= context->memory_bytes;
         ++index) {
      leases.push_back(co_await lease(context, sizes[index], contents));
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) {
      throw;
    }
  }
  if (leases.size() < sizes.size()) {
    leases.clear();
    co_await context->trim();
    fail(ErrorCode::out_of_memory, "the device has no room for {}: {} bytes, beside the {} in use",
         what, needed, used);
  }
  co_return leases;
}

}  // namespace wgk::runtime
