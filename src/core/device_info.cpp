#include "wgk/device_info.hpp"

namespace wgk {

DeviceInfo DeviceInfo::baseline() {
  DeviceInfo device;
  device.name = "WebGPU baseline";
  device.limits = {
      {"maxBindGroups", 4},
      {"maxBindingsPerBindGroup", 1000},
      {"maxBufferSize", 268435456},
      {"maxComputeInvocationsPerWorkgroup", 256},
      {"maxComputeWorkgroupSizeX", 256},
      {"maxComputeWorkgroupSizeY", 256},
      {"maxComputeWorkgroupSizeZ", 64},
      {"maxComputeWorkgroupStorageSize", 16384},
      {"maxComputeWorkgroupsPerDimension", 65535},
      {"maxDynamicStorageBuffersPerPipelineLayout", 4},
      {"maxDynamicUniformBuffersPerPipelineLayout", 8},
      {"maxStorageBufferBindingSize", 134217728},
      {"maxStorageBuffersPerShaderStage", 8},
      {"maxUniformBufferBindingSize", 65536},
      {"maxUniformBuffersPerShaderStage", 12},
      {"minStorageBufferOffsetAlignment", 256},
      {"minUniformBufferOffsetAlignment", 256},
  };
  return device;
}

}  // namespace wgk
