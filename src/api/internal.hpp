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

#include "plan/planner.hpp"
#include "wgk/language_model.hpp"
#include "wgk/model.hpp"

namespace wgk::compile {
struct Schedule;
}

// What the test runner, the benchmark and the commands need beyond the public API.
namespace wgk::api {

using package::PackagePtr;

/// Each kernel made here has a plan cache of its own, so keep it.
Kernel make_kernel(const Device& device, PackagePtr package);

const PackagePtr& package_of(const Kernel& kernel);
const plan::Planner& planner_of(const Kernel& kernel);
/// For a call that will be split, the plan has only its ports.
plan::Plan plan_or_split(const Kernel& kernel, const plan::Request& request);
const plan::Plan& plan_of(const PreparedCall& call);

using plan::Choice;
using plan::Chooser;
/// Asked, under the device's lock, once for each new request that forces no variant.
void set_chooser(const Device& device, Chooser chooser);
/// As `Device::use_profile` sets it, and throws.
Chooser profile_chooser(const std::filesystem::path& file, const DeviceInfo& device,
                        Device::StaleHandler on_stale = {});

using HostTensors = std::map<std::string, HostTensor>;
/// Throws what a run would, for inputs of the wrong names, types or shapes.
void check_inputs(const ModelFile& file, const HostTensors& inputs);
/// What a run would do, until it first reads a value back.
compile::Schedule schedule_of(const ModelFile& file, const HostTensors& inputs,
                              const DeviceInfo& device, const Chooser& chooser = {});
/// A greedy step of so many tokens after so many, to be timed. It spoils the model's cache.
PreparedCall prepare_step(const LanguageModel& model, std::int64_t tokens, std::int64_t past);
/// With those that clear scratch.
std::size_t dispatch_count(const plan::Plan& plan);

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

}  // namespace wgk::api
