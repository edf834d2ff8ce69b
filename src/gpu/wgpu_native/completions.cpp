// What wgpu-native 27 lacks of WebGPU's completions: a scope that belongs to its thread, an
// asynchronous compile, and word of a lost device. Its callbacks run before their calls return.

#include <wgpu.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <semaphore>
#include <thread>

#include "core/fail.hpp"
#include "gpu/backend.hpp"
#include "gpu/buffer.hpp"
#include "gpu/callback_zone.hpp"
#include "gpu/wgpu_native/wgsl_repairs.hpp"

namespace wgk::gpu::backend {
namespace {

// Begins the labels of what a compiling thread makes, whose errors land in whichever scope is open.
constexpr std::string_view unscoped_label = "wgk/";
constexpr std::string_view unscoped_error = ", label = 'wgk/";
// Another thread's poll may take the callback that tells, and not have run it yet.
constexpr int instance_probes = 8;

/// A device and a compiling thread may outlive the program's statics.
template <class T>
T& immortal() {
  static T* const kept = new T;
  return *kept;
}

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

/// All threads share a device's stack of scopes, also where it is adopted twice.
struct Scopes {
  std::mutex mutex;
  int compiles = 0;
};

Scopes& scopes_of(WGPUDevice device) {
  thread_local std::pair<WGPUDevice, Scopes*> last{};
  if (last.first != device) {
    const std::scoped_lock lock(immortal<std::mutex>());
    last = {device, &immortal<std::map<WGPUDevice, Scopes>>()[device]};
  }
  return *last.second;
}

void push_scopes(WGPUDevice device) {
  wgpuDevicePushErrorScope(device, WGPUErrorFilter_Validation);
  wgpuDevicePushErrorScope(device, WGPUErrorFilter_OutOfMemory);
}

struct Caught {
  std::optional<Error> error;
  bool has_stray = false;  ///< A compiling thread's error came first, and may hide another.
};

// Running out of memory leaves invalid objects, whose use is then a validation error.
Caught pop_scopes(WGPUDevice device) {
  thread_local Caught caught;
  const auto receive = [](WGPUPopErrorScopeStatus, WGPUErrorType type, WGPUStringView text, void*,
                          void*) {
    const std::string_view message = from_wgpu(text);
    caught.has_stray |= message.find(unscoped_error) != std::string_view::npos;
    if (type != WGPUErrorType_NoError && !caught.error) {
      caught.error = to_error(type, message);
    }
  };
  for (int scope = 0; scope < 2; ++scope) {
    wgpuDevicePopErrorScope(device,
                            {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = receive});
  }
  return std::exchange(caught, {});
}

// While any compile goes on, one pair of scopes lies under all others.
void count_compiles(WGPUDevice device, int change) {
  Scopes& scopes = scopes_of(device);
  const std::scoped_lock lock(scopes.mutex);
  if (scopes.compiles == 0) {
    push_scopes(device);
  }
  scopes.compiles += change;
  if (scopes.compiles == 0) {
    pop_scopes(device);
  }
}

// A scope would keep other threads out, so one is taken only to learn why a compile failed.
void compile_here(WGPUDevice device, const Shader& shader, Pipeline& pipeline) {
  create_pipeline(device, shader, std::string(unscoped_label) + shader.name, pipeline);
  const auto probe = [&] {
    const Owned<WGPUBindGroupLayout> layout(
        wgpuComputePipelineGetBindGroupLayout(pipeline.handle.get(), 0));
  };
  if (checked(device, probe).error() == nullptr) {
    return;
  }
  const Signal answer =
      checked(device, [&] { create_pipeline(device, shader, shader.name, pipeline); });
  if (const Error* error = answer.error()) {
    fail(error->code() == ErrorCode::validation ? ErrorCode::shader : error->code(),
         "{} does not compile: {}", shader.name, error->what());
  }
}

struct Cores {
  std::counting_semaphore<> idle{std::max(1U, std::thread::hardware_concurrency())};
};

}  // namespace

Task<OpenDevice> request_device(WGPUAdapter adapter, std::span<const WGPUFeatureName> features,
                                const WGPULimits& limits) {
  // The callback runs at each error of a lost device, so no call of it may free the flag.
  std::atomic<bool>* is_lost = [] {
    const std::scoped_lock lock(immortal<std::mutex>());
    return &immortal<std::deque<std::atomic<bool>>>().emplace_back(false);
  }();
  const auto note_loss = [](const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView, void* flag,
                            void*) { *static_cast<std::atomic<bool>*>(flag) = true; };
  // Scopes catch every error that matters. Without a callback any other would end the process.
  const auto ignore = [](const WGPUDevice*, WGPUErrorType, WGPUStringView, void*, void*) {};
  const WGPUDeviceDescriptor descriptor{
      .requiredFeatureCount = features.size(),
      .requiredFeatures = features.data(),
      .requiredLimits = &limits,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                 .callback = note_loss,
                                 .userdata1 = is_lost},
      .uncapturedErrorCallbackInfo = {.callback = ignore}};

  using Reply = std::shared_ptr<Owned<WGPUDevice>>;
  const auto receive = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView message,
                          void* signal, void* reply) {
    (*std::unique_ptr<Reply>(static_cast<Reply*>(reply)))->reset(device);
    const Error refusal(ErrorCode::no_adapter, std::string(cause_of(from_wgpu(message))));
    Signal::claim(signal).complete(device == nullptr ? std::optional(refusal) : std::nullopt);
  };
  const Signal answered(Signal::Source::device);
  const auto reply = std::make_shared<Owned<WGPUDevice>>();
  wgpuAdapterRequestDevice(adapter, &descriptor,
                           {.mode = WGPUCallbackMode_AllowSpontaneous,
                            .callback = receive,
                            .userdata1 = answered.lend(),
                            .userdata2 = new Reply(reply)});
  co_await answered;
  if (const Error* error = answered.error()) {
    throw prefixed("the adapter gave no device", *error);
  }
  co_return OpenDevice{std::move(*reply), is_lost};
}

Signal checked(WGPUDevice device, const std::function<void()>& action) {
  const std::scoped_lock lock(scopes_of(device).mutex);
  Caught caught;
  // A compile raises only a few errors, so this ends.
  for (caught.has_stray = true; caught.has_stray; caught = pop_scopes(device)) {
    push_scopes(device);
    try {
      action();
    } catch (...) {
      pop_scopes(device);
      throw;
    }
  }
  if (!caught.error) {
    return {};
  }
  const Signal answer(Signal::Source::device);
  answer.complete(std::move(caught.error));
  return answer;
}

void compile(WGPUDevice device, const DeviceInfo& info, Shader shader,
             std::shared_ptr<Pipeline> pipeline) {
  shader.wgsl = adapt_wgsl(shader.name, shader.wgsl, info);
  std::thread([device, shader = std::move(shader), pipeline = std::move(pipeline)]() mutable {
    std::optional<Error> failure;
    immortal<Cores>().idle.acquire();
    count_compiles(device, 1);
    try {
      compile_here(device, shader, *pipeline);
    } catch (const Error& error) {
      failure = error;
    }
    count_compiles(device, -1);
    immortal<Cores>().idle.release();
    // The device may close as soon as the signal is complete, so nothing of it is held by then.
    const Signal ready = pipeline->ready;
    pipeline.reset();
    ready.complete(std::move(failure));
  }).detach();
}

// Nothing reports a buffer's state, and a bad one passes unnoticed until the submit. But unmapping
// a healthy buffer fails in exactly one way, and does so without calling the device-lost callback.
std::optional<Error> find_fault(WGPUDevice device, WGPUBuffer buffer) {
  const Signal answer = checked(device, [&] { wgpuBufferUnmap(buffer); });
  const Error* error = answer.error();
  if (error == nullptr) {
    return Error(ErrorCode::invalid_argument,
                 "the buffer was still mapped (it is now unmapped), or is another device's");
  }
  if (error->code() != ErrorCode::validation) {
    return *error;
  }
  const std::string_view cause = error->what();
  if (cause == "Buffer is not mapped") {
    return std::nullopt;
  }
  return Error(ErrorCode::invalid_argument, error->what());
}

Events::Events(WGPUInstance instance, const OpenDevice& device)
    : device_(device.handle.get()), is_lost_(device.is_lost) {
  if (instance != nullptr) {
    wgpuInstanceAddRef(instance);
    instance_.reset(instance);
  }
  if (is_lost_ != nullptr) {
    return;
  }
  canary_ = std::move(create_buffer(device_, 4, WGPUBufferUsage_Storage)->handle);
  // Another instance would leave every wait unanswered. An unused buffer maps at the first poll.
  for (int probes = 0; instance != nullptr; ++probes) {
    if (probes == instance_probes) {
      fail(ErrorCode::invalid_argument, "the instance is not the one that the device comes from");
    }
    const BufferPtr probe = create_buffer(device_, 4, WGPUBufferUsage_MapRead);
    check_alive();
    const Signal mapped = map_staging(*probe, 4);
    run_callbacks();
    if (mapped.is_complete()) {
      return;
    }
  }
}

// The callback runs only when something fails for the loss, as making an encoder does.
void Events::check_alive() const {
  if (is_lost_ != nullptr && !*is_lost_) {
    const Owned<WGPUCommandEncoder> probe(wgpuDeviceCreateCommandEncoder(device_, nullptr));
  }
  if (is_lost_ != nullptr ? is_lost_->load() : find_fault(device_, canary_.get()).has_value()) {
    fail(ErrorCode::device_lost, "the device is lost");
  }
}

void Events::run_callbacks() const {
  const CallbackZone zone;
  if (instance_) {
    wgpuInstanceProcessEvents(instance_.get());
  } else {
    wgpuDevicePoll(device_, 0, nullptr);
  }
}

void Events::never_release() const {
  wgpuDeviceAddRef(device_);
  // The list shows leak checkers that this is meant.
  const std::scoped_lock lock(immortal<std::mutex>());
  immortal<std::vector<WGPUDevice>>().push_back(device_);
}

}  // namespace wgk::gpu::backend
