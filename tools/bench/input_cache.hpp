#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

#include "testing/data.hpp"
#include "wgk/device.hpp"

namespace wgk::bench {

/// Keeps generated inputs from case to case, on the host and on the device, because making noise
/// takes far longer than timing a kernel on it. Noise depends only on its recipe and on each
/// element's position, so a tensor also serves every smaller one of any shape.
class InputCache {
 public:
  InputCache(const Device& device, std::uint64_t capacity_bytes)
      : device_(device), capacity_bytes_(capacity_bytes) {}

  /// False for data that depends on its shape, and for ports that are written.
  static bool serves(const plan::Port& port, const testing::Data& data);

  /// What `testing::generate` gives. Another thread may call this beside `on_device`.
  HostTensor on_host(const plan::Port& port, const testing::Data& data);
  Tensor on_device(const plan::Port& port, const testing::Data& data);

 private:
  struct Entry;
  std::shared_ptr<Entry> entry_for(const plan::Port& port, const testing::Data& data);

  Device device_;
  std::uint64_t capacity_bytes_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;  ///< The last used first.
};

}  // namespace wgk::bench
