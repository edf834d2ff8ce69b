#include "gpu/backend.hpp"

#include <wgpu.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <mutex>
#include <set>

#include "core/fail.hpp"
#include "gpu/wgpu_native/native_process.hpp"
#include "gpu/wgpu_native/wgsl_checks.hpp"
#include "gpu/wgpu_native/wgsl_repairs.hpp"
#include "gpu/wgpu_native/workgroup_zeroing.hpp"

namespace wgk::gpu::backend {
namespace {

struct SubgroupSizes {
  std::string_view vendor;
  std::uint32_t min;
  std::uint32_t max;
};

constexpr std::array<SubgroupSizes, 4> subgroup_sizes{
    {{"nvidia", 32, 32}, {"apple", 32, 32}, {"amd", 32, 64}, {"intel", 8, 32}}};
constexpr SubgroupSizes any_subgroup_size{"", 4, 128};

// Lavapipe ignores the conditions of branches that are nested over 80 deep, and bounds checks and
// the like add a few levels.
constexpr std::size_t lavapipe_nesting = 76;

// A device that is adopted without its adapter has no known back end.
bool may_be_lavapipe(const DeviceInfo& info) {
  return info.backend.empty() || (info.is_software && info.vendor == "mesa");
}

bool may_be_metal(const DeviceInfo& info) {
#ifdef __APPLE__
  constexpr bool is_apple = true;
#else
  constexpr bool is_apple = false;
#endif
  return info.backend == "metal" || (info.backend.empty() && is_apple);
}

// A Metal pipeline has a limit of its own, which falls as it takes more registers. wgpu-native does
// not ask for it, and Metal skips a dispatch above it in silence. WebGPU's default is safe.
constexpr std::uint64_t metal_threads = 256;

// The `fork_count` of the process that started a driver which its children cannot use. In a child,
// NVIDIA's hangs or fails, and takes the parent's devices with it. Only Mesa's are known to work.
std::atomic<unsigned>& driver_owner() {
  static std::atomic<unsigned> owner = std::numeric_limits<unsigned>::max();
  return owner;
}

}  // namespace

Owned<WGPUInstance> create_instance() {
  if (driver_owner() < fork_count()) {
    fail(ErrorCode::no_adapter,
         "the GPU's driver was started before a fork, and does not work in the child. Fork before "
         "using wgk, or start a new process, as Python's \"spawn\" method does");
  }
  // No flag at all would mean the defaults, which can include debugging and validation layers.
  const WGPUInstanceExtras extras{
      .chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
      .backends = WGPUInstanceBackend_Vulkan | WGPUInstanceBackend_Metal | WGPUInstanceBackend_DX12,
      .flags = WGPUInstanceFlag_DiscardHalLabels};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  Owned<WGPUInstance> instance(wgpuCreateInstance(&descriptor));
  if (!instance) {
    return {};
  }
  // The Vulkan loader unloads its drivers with the last instance, and NVIDIA's fails to load again
  // after some dozens of times. So the first instance is never released.
  [[maybe_unused]] static WGPUInstanceImpl* const volatile first = [&] {
    wgpuInstanceAddRef(instance.get());
    return instance.get();
  }();
  return instance;
}

Task<std::vector<Owned<WGPUAdapter>>> enumerate_adapters(WGPUInstance instance) {
  std::vector<WGPUAdapter> handles;
  process::with_runtime_folder([&] {
    handles.resize(wgpuInstanceEnumerateAdapters(instance, nullptr, nullptr));
    if (!handles.empty()) {
      handles.resize(wgpuInstanceEnumerateAdapters(instance, nullptr, handles.data()));
    }
  });
  co_return std::vector<Owned<WGPUAdapter>>(handles.begin(), handles.end());
}

WGPUFeatureName subgroups_feature() {
  return static_cast<WGPUFeatureName>(WGPUNativeFeature_Subgroup);
}

void add_unreported_facts(DeviceInfo& info) {
  for (auto& [name, value] : info.limits) {
    if (may_be_metal(info) && (name == "maxComputeInvocationsPerWorkgroup" ||
                               name.starts_with("maxComputeWorkgroupSize"))) {
      value = std::min(value, metal_threads);
    }
  }
  info.wgsl_features = {"packed_4x8_integer_dot_product", "pointer_composite_access",
                        "readonly_and_readwrite_storage_textures"};
  if (!info.features.contains("subgroups")) {
    return;
  }
  info.wgsl_features.emplace("subgroup_id");
  const auto* known = std::ranges::find(subgroup_sizes, info.vendor, &SubgroupSizes::vendor);
  const SubgroupSizes& sizes = known == subgroup_sizes.end() ? any_subgroup_size : *known;
  info.subgroup_min_size = sizes.min;
  info.subgroup_max_size = sizes.max;
}

// Mesa's exit handler joins threads that a forked child does not have, and NVIDIA's closes what the
// parent still uses. A driver registers it with its first adapter or with its first device.
void protect_forked_children(const DeviceInfo& info, bool is_device) {
  static std::mutex mutex;
  static auto* const seen = new std::set<std::pair<std::string, bool>>;
  const std::scoped_lock lock(mutex);
  if (seen->emplace(info.name, is_device).second) {
    process::shield_children_from_exit_handlers();
  }
  // A device adopted without its adapter names no driver, but is on one of those listed, if any
  // were.
  static bool has_listed = false;
  has_listed |= !is_device;
  if (info.driver.empty() && is_device ? !has_listed
                                       : info.driver.find("Mesa") == std::string::npos) {
    driver_owner() = std::min(driver_owner().load(), fork_count());
  }
}

std::string adapt_wgsl(std::string_view name, std::string_view wgsl, const DeviceInfo& device) {
  const WgslOutline outline(name, wgsl);
  check_wgsl(outline, may_be_lavapipe(device) ? lavapipe_nesting : SIZE_MAX);
  if (device.vendor == "nvidia" && device.backend == "vulkan") {
    check_workgroup_bools(outline);
  }
  std::string adapted = repair_wgsl(outline);
  // wgpu-native leaves workgroup memory as the last workgroup left it, where WGSL promises zeros.
  // Unless it is zeroed, Metal's compiler can also move a read of it past a barrier.
  if (may_be_metal(device)) {
    // An adopted device may itself allow more threads.
    return with_workgroup_zeroing(adapted + assert_thread_limit(outline, metal_threads));
  }
  return declines_zeroing(adapted) ? adapted : with_workgroup_zeroing(adapted);
}

// A refusal here would end the process, so the queue has checked everything before.
Signal submit(WGPUDevice /*device*/, WGPUQueue queue, std::span<const WGPUCommandBuffer> commands) {
  wgpuQueueSubmit(queue, commands.size(), commands.data());
  return {};
}

unsigned fork_count() { return process::fork_count(); }

double seconds_per_timestamp_tick(WGPUQueue queue) {
  return 1e-9 * wgpuQueueGetTimestampPeriod(queue);
}

}  // namespace wgk::gpu::backend
