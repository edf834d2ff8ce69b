#include "gpu/adapter.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <variant>

#include "core/fail.hpp"
#include "core/names.hpp"
#include "gpu/backend.hpp"

namespace wgk::gpu {
namespace {

struct Limit {
  std::string_view name;
  std::variant<std::uint32_t WGPULimits::*, std::uint64_t WGPULimits::*> field;
};

constexpr std::array<Limit, 17> compute_limits{{
    {"maxBindGroups", &WGPULimits::maxBindGroups},
    {"maxBindingsPerBindGroup", &WGPULimits::maxBindingsPerBindGroup},
    {"maxBufferSize", &WGPULimits::maxBufferSize},
    {"maxComputeInvocationsPerWorkgroup", &WGPULimits::maxComputeInvocationsPerWorkgroup},
    {"maxComputeWorkgroupSizeX", &WGPULimits::maxComputeWorkgroupSizeX},
    {"maxComputeWorkgroupSizeY", &WGPULimits::maxComputeWorkgroupSizeY},
    {"maxComputeWorkgroupSizeZ", &WGPULimits::maxComputeWorkgroupSizeZ},
    {"maxComputeWorkgroupStorageSize", &WGPULimits::maxComputeWorkgroupStorageSize},
    {"maxComputeWorkgroupsPerDimension", &WGPULimits::maxComputeWorkgroupsPerDimension},
    {"maxDynamicStorageBuffersPerPipelineLayout",
     &WGPULimits::maxDynamicStorageBuffersPerPipelineLayout},
    {"maxDynamicUniformBuffersPerPipelineLayout",
     &WGPULimits::maxDynamicUniformBuffersPerPipelineLayout},
    {"maxStorageBufferBindingSize", &WGPULimits::maxStorageBufferBindingSize},
    {"maxStorageBuffersPerShaderStage", &WGPULimits::maxStorageBuffersPerShaderStage},
    {"maxUniformBufferBindingSize", &WGPULimits::maxUniformBufferBindingSize},
    {"maxUniformBuffersPerShaderStage", &WGPULimits::maxUniformBuffersPerShaderStage},
    {"minStorageBufferOffsetAlignment", &WGPULimits::minStorageBufferOffsetAlignment},
    {"minUniformBufferOffsetAlignment", &WGPULimits::minUniformBufferOffsetAlignment},
}};

struct Feature {
  std::string_view name;
  WGPUFeatureName handle;
};

std::array<Feature, 3> optional_features() {
  return {{{"shader-f16", WGPUFeatureName_ShaderF16},
           {"subgroups", backend::subgroups_feature()},
           {"timestamp-query", WGPUFeatureName_TimestampQuery}}};
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

std::string_view vendor_name(std::uint32_t pci_id) {
  switch (pci_id) {
    case 0x1002:
      return "amd";
    case 0x106b:
      return "apple";
    case 0x10de:
      return "nvidia";
    case 0x13b5:
      return "arm";
    case 0x1414:
      return "microsoft";
    case 0x1ae0:
      return "google";
    case 0x5143:
      return "qualcomm";
    case 0x8086:
      return "intel";
    case 0x10005:
      return "mesa";
    default:
      return "";
  }
}

std::string_view backend_name(WGPUBackendType backend) {
  switch (backend) {
    case WGPUBackendType_Vulkan:
      return "vulkan";
    case WGPUBackendType_Metal:
      return "metal";
    case WGPUBackendType_D3D12:
      return "d3d12";
    default:
      return "other";
  }
}

// Lower is better.
int rank_of(WGPUAdapter adapter) {
  constexpr std::array order{WGPUAdapterType_DiscreteGPU, WGPUAdapterType_IntegratedGPU,
                             WGPUAdapterType_Unknown, WGPUAdapterType_CPU};
  WGPUAdapterInfo reported{};
  wgpuAdapterGetInfo(adapter, &reported);
  const WGPUAdapterType type = reported.adapterType;
  wgpuAdapterInfoFreeMembers(reported);
  return static_cast<int>(std::ranges::find(order, type) - order.begin());
}

DeviceInfo identify(WGPUAdapter adapter) {
  WGPUAdapterInfo reported{};
  wgpuAdapterGetInfo(adapter, &reported);
  DeviceInfo info;
  info.name = from_wgpu(reported.device);
  // Metal has no PCI identifiers.
  info.vendor = info.name.starts_with("Apple") ? "apple" : vendor_name(reported.vendorID);
  info.architecture = lower_case(from_wgpu(reported.architecture));
  info.backend = backend_name(reported.backendType);
  info.driver = from_wgpu(reported.description);
  info.is_software = reported.adapterType == WGPUAdapterType_CPU;
  wgpuAdapterInfoFreeMembers(reported);
  return info;
}

template <class HasFeature>
void add_abilities(DeviceInfo& info, const WGPULimits& limits, HasFeature has_feature) {
  for (const Limit& limit : compute_limits) {
    info.limits.emplace(
        limit.name,
        std::visit([&](auto field) -> std::uint64_t { return limits.*field; }, limit.field));
  }
  for (const Feature& feature : optional_features()) {
    if (has_feature(feature.handle)) {
      info.features.emplace(feature.name);
    }
  }
  backend::add_unreported_facts(info);
}

template <class Table>
const auto& find_by_name(const Table& table, std::string_view kind, std::string_view name) {
  std::vector<std::string> known;
  for (const auto& entry : table) {
    if (entry.name == name) {
      return entry;
    }
    known.emplace_back(entry.name);
  }
  throw Error(ErrorCode::invalid_argument, unknown_name(kind, name, known));
}

void set_limit(WGPULimits& limits, std::string_view name, std::uint64_t value) {
  std::visit(
      [&](auto field) {
        limits.*field = static_cast<std::remove_reference_t<decltype(limits.*field)>>(value);
      },
      find_by_name(compute_limits, "limit", name).field);
}

void check_lowered(const DeviceInfo& adapter, const std::string& name, std::uint64_t value) {
  const std::uint64_t best = adapter.limits.at(name);
  if (name.starts_with("min")) {
    constexpr std::uint64_t worst = 256;
    if (value < best || value > worst || !std::has_single_bit(value)) {
      fail(ErrorCode::invalid_argument, "limit {} must be a power of two from {} to {}, not {}",
           name, best, worst, value);
    }
    return;
  }
  // A buffer or a binding holds at least one padded uniform struct.
  const std::uint64_t least =
      name.ends_with("BufferSize") || name.ends_with("BindingSize") ? 16 : 1;
  if (value < least || value > best) {
    fail(ErrorCode::invalid_argument, "limit {} must be from {} to the adapter's {}, not {}", name,
         least, best, value);
  }
}

WGPULimits limits_for(const Adapter& adapter, const DeviceOptions& options) {
  WGPULimits limits{};
  wgpuAdapterGetLimits(adapter.handle.get(), &limits);
  for (const auto& [name, value] : adapter.info.limits) {
    set_limit(limits, name, value);
  }
  if (options.default_limits) {
    for (const auto& [name, value] : DeviceInfo::baseline().limits) {
      set_limit(limits, name, value);
    }
  }
  for (const auto& [name, value] : options.limits) {
    set_limit(limits, name, value);
    check_lowered(adapter.info, name, value);
  }
  return limits;
}

std::vector<WGPUFeatureName> features_for(const Adapter& adapter, const DeviceOptions& options) {
  const auto all = optional_features();
  std::vector<WGPUFeatureName> features;
  for (const Feature& feature : all) {
    if (adapter.info.features.contains(feature.name)) {
      features.push_back(feature.handle);
    }
  }
  for (const std::string& name : options.without) {
    std::erase(features, find_by_name(all, "feature", name).handle);
  }
  return features;
}

}  // namespace

Task<std::vector<Adapter>> ranked_adapters() {
  const std::shared_ptr instance = backend::create_instance();
  if (!instance) {
    co_return std::vector<Adapter>();
  }
  std::vector<Owned<WGPUAdapter>> handles = co_await backend::enumerate_adapters(instance.get());
  std::ranges::stable_sort(handles, {}, [](const auto& handle) { return rank_of(handle.get()); });
  std::vector<Adapter> adapters;
  for (Owned<WGPUAdapter>& handle : handles) {
    DeviceInfo info = identify(handle.get());
    WGPULimits limits{};
    wgpuAdapterGetLimits(handle.get(), &limits);
    add_abilities(info, limits, [&](WGPUFeatureName feature) {
      return wgpuAdapterHasFeature(handle.get(), feature) != 0;
    });
    backend::protect_forked_children(info, false);
    adapters.push_back({instance, std::move(handle), std::move(info)});
  }
  co_return adapters;
}

Task<Adapter> choose_adapter(std::string_view name) {
  std::vector<std::string> names;
  std::vector<Adapter> adapters = co_await ranked_adapters();
  for (Adapter& adapter : adapters) {
    if (lower_case(adapter.info.name).find(lower_case(name)) != std::string::npos) {
      co_return std::move(adapter);
    }
    names.push_back(adapter.info.name);
  }
  if (names.empty()) {
    fail(ErrorCode::no_adapter,
         "no GPU adapter was found. Install your GPU's Vulkan driver and the Vulkan loader, or, "
         "to run on the CPU, Mesa's lavapipe (apt: libvulkan1 mesa-vulkan-drivers; conda-forge: "
         "libvulkan-loader mesa-lavapipe)");
  }
  fail(ErrorCode::no_adapter, R"(no adapter's name holds "{}"; the adapters are: {})", name,
       fmt::join(names, "; "));
}

Task<backend::OpenDevice> open_device(const Adapter& adapter, const DeviceOptions& options) {
  const std::vector<WGPUFeatureName> features = features_for(adapter, options);
  const WGPULimits limits = limits_for(adapter, options);
  co_return co_await backend::request_device(adapter.handle.get(), features, limits);
}

DeviceInfo describe(WGPUDevice device, WGPUAdapter adapter) {
  DeviceInfo info = adapter == nullptr ? DeviceInfo{.name = "adopted device"} : identify(adapter);
  WGPULimits limits{};
  wgpuDeviceGetLimits(device, &limits);
  add_abilities(info, limits, [&](WGPUFeatureName feature) {
    return wgpuDeviceHasFeature(device, feature) != 0;
  });
  backend::protect_forked_children(info, true);
  return info;
}

}  // namespace wgk::gpu
