#include "gpu/context.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/fail.hpp"
#include "gpu/adapter.hpp"
#include "gpu/error_scope.hpp"
#include "gpu/interruption.hpp"
#include "gpu/native_process.hpp"
#include "gpu/programs.hpp"

namespace wgk::gpu {
namespace {

constexpr std::size_t max_loaded_packages = 64;

// A software adapter's subgroup size follows the CPU's vector width, and is the same in every
// pipeline.
std::uint32_t measure_subgroup_size(Context& context) {
  const plan::Pass probe{.shader = "the subgroup probe",
                         .wgsl =
                             "enable subgroups;\n"
                             "@group(0) @binding(0) var<storage, read_write> measured: u32;\n"
                             "@compute @workgroup_size(1)\n"
                             "fn main(@builtin(subgroup_size) size: u32) { measured = size; }\n",
                         .bindings = {{.writable = true}}};
  std::uint32_t size = 0;
  const Range result{create_buffer(context.device.get(), sizeof size,
                                   WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc),
                     0, sizeof size};
  PipelinePtr pipeline = context.pipelines.get(probe);
  ErrorScope scope(context.device.get());
  auto bindings = create_bind_group(context.device.get(), *pipeline, {&result, 1});
  scope.check(probe.shader);

  auto work = std::make_shared<Work>(Work{.name = probe.shader, .writes = {result}});
  work->dispatches.push_back({std::move(pipeline), std::move(bindings), {1, 1, 1}});
  context.queue.push(std::move(work));
  context.queue.read(result, std::as_writable_bytes(std::span{&size, 1}));
  return size;
}

}  // namespace

Context::Context(Owned<WGPUDevice> handle, WGPUAdapter adapter, WGPUInstance instance,
                 Budget budget)
    : forks_at_opening(process::fork_count()),
      device(std::move(handle)),
      info(describe(device.get(), adapter)),
      queue(instance, device.get(), info, statistics),
      pool(device.get(), limit("maxBufferSize"), queue, statistics, budget),
      pipelines(device.get(), info, queue, statistics, budget.pipelines,
                [this](const PipelinePtr& pipeline) { forget(pipeline); }),
      programs(budget.plans),
      loaded(max_loaded_packages) {
  if (info.is_software && info.features.contains("subgroups")) {
    info.subgroup_min_size = info.subgroup_max_size = measure_subgroup_size(*this);
    statistics = {};
  }
}

ContextPtr make_context(Owned<WGPUDevice> handle, WGPUAdapter adapter, WGPUInstance instance,
                        const DeviceOptions& options) {
  // Closing an inherited device would wait for threads that are not there.
  const auto close = [](const Context* context) {
    if (!context->is_inherited()) {
      delete context;
    }
  };
  return {new Context(std::move(handle), adapter, instance, Budget(options.cache_bytes)), close};
}

void Context::forget(const PipelinePtr& pipeline) {
  programs.erase_if([&](const ProgramPtr& program) {
    return std::ranges::count(program->steps, pipeline, &Program::Step::pipeline) != 0;
  });
  pool.bound_work().clear();
}

bool Context::is_inherited() const { return process::fork_count() != forks_at_opening; }

std::unique_lock<std::recursive_timed_mutex> Context::lock() {
  if (is_inherited()) {
    fail(ErrorCode::device_lost,
         "the device was opened before a fork; open a new one in the child");
  }
  if (CallbackZone::is_entered()) {
    fail(ErrorCode::invalid_argument,
         "a WebGPU callback that runs while wgk submits or waits may drop wgk's handles, but not "
         "use them");
  }
  // The thread that holds it may be waiting for the GPU.
  std::unique_lock held(mutex, std::try_to_lock);
  while (!held && Interruption::is_possible() && !held.try_lock_for(Interruption::period)) {
    Interruption::poll();
  }
  if (!held) {
    held.lock();
  }
  const std::scoped_lock guard(returned_mutex);
  for (BufferPtr& buffer : std::exchange(returned, {})) {
    pool.give_back(std::move(buffer));
  }
  return held;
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

}  // namespace wgk::gpu
