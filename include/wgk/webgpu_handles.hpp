#pragma once

// The same declarations as in webgpu.h, so that only programs that use these handles need it.
using WGPUAdapter = struct WGPUAdapterImpl*;
using WGPUBuffer = struct WGPUBufferImpl*;
using WGPUComputePassEncoder = struct WGPUComputePassEncoderImpl*;
using WGPUDevice = struct WGPUDeviceImpl*;
using WGPUInstance = struct WGPUInstanceImpl*;
using WGPUQueue = struct WGPUQueueImpl*;
