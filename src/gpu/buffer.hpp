#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/signal.hpp"
#include "gpu/handles.hpp"
#include "wgk/error.hpp"

namespace wgk::gpu {

using Failure = std::shared_ptr<const Error>;

struct Alarm;

/// A WebGPU buffer, and what wgk knows of it.
struct Buffer {
  struct FailedBytes {
    std::uint64_t begin;
    std::uint64_t end;
    Failure failure;
  };

  Owned<WGPUBuffer> handle;
  std::uint64_t size = 0;
  Signal created;  ///< A browser tells only later that it had no room.
  /// The caller has the handle: it is never reused, and is checked before each submit.
  bool shared = false;
  /// It is never reused: the caller has commands that use it, or nothing will want its size again.
  bool is_single_use = false;
  /// What the caller's commands may raise, to be looked at before each read.
  std::shared_ptr<const Alarm> recorded_alarm;
  /// The number of the last batch of calls that uses it.
  std::uint64_t last_batch = 0;
  /// Bytes that work which never ran should have written.
  std::vector<FailedBytes> failed;

  /// Throws if the device is known to have refused it.
  void check_created() const;
};

using BufferPtr = std::shared_ptr<Buffer>;

BufferPtr create_buffer(WGPUDevice device, std::uint64_t size, WGPUBufferUsage usage);
/// For a staging buffer on a device that is alive.
Signal map_staging(const Buffer& buffer, std::uint64_t size, WGPUMapMode mode = WGPUMapMode_Read);

/// Bytes of a buffer.
struct Range {
  BufferPtr buffer;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  bool operator==(const Range&) const = default;
  [[nodiscard]] bool overlaps(const Range& other) const;

  /// Why some of these bytes were never written; null if they all were.
  [[nodiscard]] Failure failure() const;
  /// Null marks the bytes as written.
  void set_failure(const Failure& failure) const;
};

}  // namespace wgk::gpu
