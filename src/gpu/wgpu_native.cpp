#include "gpu/wgpu_native.hpp"

#include <wgpu.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "core/fail.hpp"
#include "gpu/error_scope.hpp"
#include "gpu/native_process.hpp"
#include "gpu/wgsl_checks.hpp"
#include "gpu/wgsl_repairs.hpp"
#include "gpu/workgroup_zeroing.hpp"

namespace wgk::gpu::native {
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

// Errors arrive as "Validation Error\n\nCaused by:\n  In wgpuFunction\n    <cause>\n".
std::string_view cause_of(std::string_view message) {
  const std::size_t function = message.find("  In wgpu");
  if (function != std::string_view::npos) {
    message.remove_prefix(std::min(message.find('\n', function), message.size()));
  }
  message.remove_prefix(std::min(message.find_first_not_of(" \n"), message.size()));
  return message.substr(0, message.find_last_not_of(" \n") + 1);
}

// A lost device, and often a lack of memory, are reported as validation errors.
Error to_error(WGPUErrorType type, std::string_view message) {
  const std::string_view cause = cause_of(message);
  if (cause.ends_with("Parent device is lost")) {
    return {ErrorCode::device_lost, "the device is lost"};
  }
  if (type == WGPUErrorType_OutOfMemory || cause.ends_with("Not enough memory left.")) {
    return {ErrorCode::out_of_memory, "the device is out of memory"};
  }
  return {ErrorCode::validation, with_bitcast_advice(cause)};
}

// Every error that matters is caught by a scope or by `find_fault`. Without callbacks wgpu-native
// would end the process at any other.
void ignore_loss(const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView, void*, void*) {}
void ignore_error(const WGPUDevice*, WGPUErrorType, WGPUStringView, void*, void*) {}

}  // namespace

Owned<WGPUInstance> create_instance() {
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

std::vector<Owned<WGPUAdapter>> enumerate_adapters(WGPUInstance instance) {
  std::vector<WGPUAdapter> handles;
  process::with_runtime_folder([&] {
    handles.resize(wgpuInstanceEnumerateAdapters(instance, nullptr, nullptr));
    if (!handles.empty()) {
      handles.resize(wgpuInstanceEnumerateAdapters(instance, nullptr, handles.data()));
    }
  });
  return {handles.begin(), handles.end()};
}

// Callbacks here and below run before the call returns; wgpuInstanceWaitAny is not implemented.
Owned<WGPUDevice> request_device(WGPUAdapter adapter, std::span<const WGPUFeatureName> features,
                                 const WGPULimits& limits) {
  const WGPUDeviceDescriptor descriptor{
      .requiredFeatureCount = features.size(),
      .requiredFeatures = features.data(),
      .requiredLimits = &limits,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                 .callback = ignore_loss},
      .uncapturedErrorCallbackInfo = {.callback = ignore_error}};
  struct Reply {
    Owned<WGPUDevice> device;
    std::string message;
  } reply;
  const auto receive = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView message,
                          void* destination, void*) {
    *static_cast<Reply*>(destination) = {Owned<WGPUDevice>(device),
                                         std::string(cause_of(from_wgpu(message)))};
  };
  wgpuAdapterRequestDevice(
      adapter, &descriptor,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = receive, .userdata1 = &reply});
  if (!reply.device) {
    fail(ErrorCode::no_adapter, "the adapter gave no device: {}", reply.message);
  }
  return std::move(reply.device);
}

std::optional<Error> pop_error_scope(WGPUDevice device) {
  std::optional<Error> error;
  const auto receive = [](WGPUPopErrorScopeStatus, WGPUErrorType type, WGPUStringView message,
                          void* destination, void*) {
    if (type != WGPUErrorType_NoError) {
      *static_cast<std::optional<Error>*>(destination) = to_error(type, from_wgpu(message));
    }
  };
  wgpuDevicePopErrorScope(
      device,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = receive, .userdata1 = &error});
  return error;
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

// Mesa's exit handler joins its threads, which a forked child does not have. A driver registers it
// with its first adapter or, as lavapipe does, with its first device.
void protect_forked_children(const DeviceInfo& info, bool is_device) {
  static std::mutex mutex;
  static auto* const seen = new std::set<std::pair<std::string, bool>>;
  const std::scoped_lock lock(mutex);
  if ((info.backend.empty() || info.driver.find("Mesa") != std::string::npos) &&
      seen->emplace(info.name, is_device).second) {
    process::shield_children_from_exit_handlers();
  }
}

std::string adapt_wgsl(std::string_view name, std::string_view wgsl, const DeviceInfo& device) {
  const WgslOutline outline(name, wgsl);
  check_wgsl(outline, may_be_lavapipe(device) ? lavapipe_nesting : SIZE_MAX);
  std::string adapted = repair_wgsl(outline);
  // wgpu-native leaves workgroup memory as the last workgroup left it, where WGSL promises zeros.
  // Unless it is zeroed, Metal's compiler can also move a read of it past a barrier.
  if (may_be_metal(device)) {
    // An adopted device may itself allow more threads.
    return with_workgroup_zeroing(adapted + assert_thread_limit(outline, metal_threads));
  }
  return declines_zeroing(adapted) ? adapted : with_workgroup_zeroing(adapted);
}

// Nothing reports a buffer's state, and a bad one passes unnoticed until the submit. But unmapping
// a healthy buffer fails in exactly one way, and does so without calling the device-lost callback.
std::optional<Error> find_fault(WGPUDevice device, WGPUBuffer buffer) {
  ErrorScope scope(device);
  wgpuBufferUnmap(buffer);
  std::optional<Error> error = scope.close();
  if (!error) {
    return Error(ErrorCode::invalid_argument,
                 "the buffer was still mapped (it is now unmapped), or is another device's");
  }
  if (error->code() != ErrorCode::validation) {
    return error;
  }
  const std::string_view cause = error->what();
  if (cause == "Buffer is not mapped") {
    return std::nullopt;
  }
  return Error(ErrorCode::invalid_argument, error->what());
}

void poll(WGPUInstance instance, WGPUDevice device) {
  if (instance == nullptr) {
    wgpuDevicePoll(device, 0, nullptr);
  } else {
    wgpuInstanceProcessEvents(instance);
  }
}

void never_release(WGPUDevice device) {
  // The list shows leak checkers that this is meant.
  static std::mutex mutex;
  static auto* const kept = new std::vector<WGPUDevice>;
  wgpuDeviceAddRef(device);
  const std::scoped_lock lock(mutex);
  kept->push_back(device);
}

double seconds_per_timestamp_tick(WGPUQueue queue) {
  return 1e-9 * wgpuQueueGetTimestampPeriod(queue);
}

}  // namespace wgk::gpu::native
