// A Vulkan driver that is lavapipe with the faults that lavapipe never has: there is room for only
// one large allocation, buffers can run out, and a device can hang and be lost. Lavapipe must be
// loaded already.
#include <dlfcn.h>

#include <cstdint>
#include <map>
#include <set>
#include <string_view>

namespace {

// The little that is needed of vulkan.h.
struct AllocateInfo {
  int type;
  const void* next;
  std::uint64_t size;
};
using Function = void (*)();
using Lookup = Function (*)(void* owner, const char* name);
constexpr int out_of_device_memory = -2;
constexpr int device_lost = -4;
constexpr std::uint64_t large_bytes = std::uint64_t{200} << 20;

struct Driver {
  void* library = dlopen("libvulkan_lvp.so", RTLD_NOW | RTLD_NOLOAD);
  Lookup find_for_device = nullptr;
  void* large_allocation = nullptr;

  void* newest_device = nullptr;
  std::map<void*, void*> device_of_queue;
  std::set<void*> lost;
  int polls_until_loss = 0;  ///< While this is positive, the newest device finishes nothing.
  int submits_until_hang = -1;
  int buffers_left = -1;
};

// Lost devices outlive the program's statics.
Driver& driver() {
  static auto* const state = new Driver;
  return *state;
}

// Lavapipe's function of the same type as `stand_in`.
template <class StandIn>
StandIn real(StandIn /*stand_in*/, void* device, const char* name) {
  return reinterpret_cast<StandIn>(driver().find_for_device(device, name));
}

int allocate(void* device, const AllocateInfo* info, const void* allocator, void** memory) {
  const bool is_large = info->size >= large_bytes;
  if (is_large && driver().large_allocation != nullptr) {
    return out_of_device_memory;
  }
  const int result = real(allocate, device, "vkAllocateMemory")(device, info, allocator, memory);
  driver().large_allocation = is_large ? *memory : driver().large_allocation;
  return result;
}

void release(void* device, void* memory, const void* allocator) {
  if (memory == driver().large_allocation) {
    driver().large_allocation = nullptr;
  }
  real(release, device, "vkFreeMemory")(device, memory, allocator);
}

int create_buffer(void* device, const void* info, const void* allocator, void** buffer) {
  if (driver().buffers_left == 0) {
    return out_of_device_memory;
  }
  driver().buffers_left -= driver().buffers_left > 0 ? 1 : 0;
  return real(create_buffer, device, "vkCreateBuffer")(device, info, allocator, buffer);
}

void get_queue(void* device, std::uint32_t family, std::uint32_t index, void** queue) {
  real(get_queue, device, "vkGetDeviceQueue")(device, family, index, queue);
  driver().device_of_queue[*queue] = driver().newest_device = device;
}

int submit(void* queue, std::uint32_t count, const void* submits, void* fence) {
  void* device = driver().device_of_queue[queue];
  if (driver().submits_until_hang == 0) {
    driver().polls_until_loss = 100;
  }
  driver().submits_until_hang -= driver().submits_until_hang >= 0 ? 1 : 0;
  return driver().lost.contains(device)
             ? device_lost
             : real(submit, device, "vkQueueSubmit")(queue, count, submits, fence);
}

bool hangs(void* device) {
  return device == driver().newest_device && driver().polls_until_loss > 0;
}

void lose(void* device) {
  // Lavapipe's threads must not be at work when the process ends.
  reinterpret_cast<int (*)(void*)>(driver().find_for_device(device, "vkDeviceWaitIdle"))(device);
  driver().polls_until_loss = 0;
  driver().lost.insert(device);
}

int poll(void* device, void* semaphore, std::uint64_t* finished) {
  if (hangs(device)) {
    *finished = 0;
    if (--driver().polls_until_loss > 0) {
      return 0;
    }
    lose(device);
  }
  return driver().lost.contains(device)
             ? device_lost
             : real(poll, device, "vkGetSemaphoreCounterValue")(device, semaphore, finished);
}

int wait(void* device, const void* info, std::uint64_t timeout) {
  if (hangs(device)) {
    lose(device);
  }
  return driver().lost.contains(device)
             ? device_lost
             : real(wait, device, "vkWaitSemaphores")(device, info, timeout);
}

Function find_for_device(void* device, const char* name) {
  const std::map<std::string_view, Function> stand_ins{
      {"vkAllocateMemory", reinterpret_cast<Function>(allocate)},
      {"vkCreateBuffer", reinterpret_cast<Function>(create_buffer)},
      {"vkFreeMemory", reinterpret_cast<Function>(release)},
      {"vkGetDeviceQueue", reinterpret_cast<Function>(get_queue)},
      {"vkQueueSubmit", reinterpret_cast<Function>(submit)},
      {"vkGetSemaphoreCounterValue", reinterpret_cast<Function>(poll)},
      {"vkWaitSemaphores", reinterpret_cast<Function>(wait)}};
  const auto found = stand_ins.find(name);
  return found == stand_ins.end() ? driver().find_for_device(device, name) : found->second;
}

}  // namespace

// The newest device finishes nothing more, and is lost at a wait or at the last of these polls.
extern "C" void hang(int polls) { driver().polls_until_loss = polls; }
// A negative count ends either fault.
extern "C" void hang_after(int submits) { driver().submits_until_hang = submits; }
extern "C" void run_out_after(int buffers) { driver().buffers_left = buffers; }

// NOLINTBEGIN(readability-identifier-naming): the loader looks for these names.
extern "C" int vk_icdNegotiateLoaderICDInterfaceVersion(std::uint32_t* version) {
  void* real = dlsym(driver().library, "vk_icdNegotiateLoaderICDInterfaceVersion");
  return reinterpret_cast<int (*)(std::uint32_t*)>(real)(version);
}

extern "C" Function vk_icdGetInstanceProcAddr(void* instance, const char* name) {
  void* real = dlsym(driver().library, "vk_icdGetInstanceProcAddr");
  const Function found = reinterpret_cast<Lookup>(real)(instance, name);
  if (std::string_view(name) != "vkGetDeviceProcAddr" || found == nullptr) {
    return found;
  }
  driver().find_for_device = reinterpret_cast<Lookup>(found);
  return reinterpret_cast<Function>(find_for_device);
}
// NOLINTEND(readability-identifier-naming)
