#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace wgk {

/// A product that the device's tensor cores make: (m x k) by (k x n). Types are WGSL's: "f16".
struct SubgroupMatrixConfig {
  std::string component_type;
  std::string result_component_type;
  std::uint32_t m = 0;
  std::uint32_t n = 0;
  std::uint32_t k = 0;
};

/// All that planning knows of a device. Feature and limit names are WebGPU's own.
struct DeviceInfo {
  std::string name;
  std::string vendor;        ///< Lower case: "nvidia".
  std::string architecture;  ///< Lower case; may be empty.
  std::string backend;       ///< "vulkan", "metal", "d3d12".
  std::string driver;
  bool is_software = false;
  std::uint32_t subgroup_min_size = 0;  ///< 0 when unknown or without subgroups.
  std::uint32_t subgroup_max_size = 0;
  std::set<std::string, std::less<>> features;       ///< "subgroups", "shader-f16".
  std::set<std::string, std::less<>> wgsl_features;  ///< "subgroup_id".
  std::map<std::string, std::uint64_t, std::less<>> limits;
  std::vector<SubgroupMatrixConfig> subgroup_matrix_configs;

  /// The least that WebGPU guarantees: default limits and no optional feature.
  static DeviceInfo baseline();
};

}  // namespace wgk
