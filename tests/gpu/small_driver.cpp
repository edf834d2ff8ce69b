// A Vulkan driver that is lavapipe with room for only one large allocation. Lavapipe itself never
// reports that memory has run out. It must be loaded already.
#include <dlfcn.h>

#include <cstdint>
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
constexpr std::uint64_t large_bytes = std::uint64_t{200} << 20;

struct Driver {
  void* library = dlopen("libvulkan_lvp.so", RTLD_NOW | RTLD_NOLOAD);
  Lookup find_for_device = nullptr;
  void* large_allocation = nullptr;
};

Driver& driver() {
  static Driver state;
  return state;
}

int allocate(void* device, const AllocateInfo* info, const void* allocator, void** memory) {
  const bool is_large = info->size >= large_bytes;
  if (is_large && driver().large_allocation != nullptr) {
    return out_of_device_memory;
  }
  const Function real = driver().find_for_device(device, "vkAllocateMemory");
  const int result = reinterpret_cast<decltype(&allocate)>(real)(device, info, allocator, memory);
  driver().large_allocation = is_large ? *memory : driver().large_allocation;
  return result;
}

void release(void* device, void* memory, const void* allocator) {
  if (memory == driver().large_allocation) {
    driver().large_allocation = nullptr;
  }
  const Function real = driver().find_for_device(device, "vkFreeMemory");
  reinterpret_cast<decltype(&release)>(real)(device, memory, allocator);
}

Function find_for_device(void* device, const char* name) {
  if (std::string_view(name) == "vkAllocateMemory") {
    return reinterpret_cast<Function>(allocate);
  }
  return std::string_view(name) == "vkFreeMemory" ? reinterpret_cast<Function>(release)
                                                  : driver().find_for_device(device, name);
}

}  // namespace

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
