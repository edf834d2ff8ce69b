#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.hpp"
#include "wgk/device.hpp"

namespace wgk::package {
class Package;
}
namespace wgk::plan {
class Planner;
}

// What the test runner, the benchmark and the commands need beyond the public API.
namespace wgk::gpu {

using PackagePtr = std::shared_ptr<const package::Package>;

/// Each kernel made here has a plan cache of its own, so keep it.
Kernel make_kernel(const Device& device, PackagePtr package);
/// Replaces what `Device::load` and the typed functions resolve a name with.
void set_catalog(const Device& device, std::function<PackagePtr(std::string_view)> catalog);

const PackagePtr& package_of(const Kernel& kernel);
const plan::Planner& planner_of(const Kernel& kernel);
plan::Request request_of(const Call& call);
const plan::Plan& plan_of(const PreparedCall& call);

/// A variant and tunables for one request. The call's own tunables override these.
struct Choice {
  std::string variant;
  Values tunables;
};
using Chooser = std::function<std::optional<Choice>(const package::Package&, const plan::Request&)>;
/// Asked, under the device's lock, once for each new request that forces no variant.
void set_chooser(const Device& device, Chooser chooser);

/// The storage that a tensor needs to be bound to `port` without conversion.
Storage storage_of(const plan::Port& port);

/// A buffer holding `bytes` (a multiple of 4), as a uint32 tensor to take views of.
Tensor upload_raw(const Device& device, std::span<const std::byte> bytes);
/// A tensor `offset` bytes into `whole`, sharing its buffer.
Tensor view(const Tensor& whole, std::uint64_t offset, DType dtype, Shape shape,
            Storage storage = Storage::plain);
/// All `byte_size()` bytes, as they lie in the buffer.
std::vector<std::byte> read_raw(const Tensor& tensor);
void write_raw(const Tensor& tensor, std::span<const std::byte> bytes);
/// Fills each scratch buffer with `word`, after the calls made so far.
void poison_scratch(const PreparedCall& call, std::uint32_t word);

}  // namespace wgk::gpu
