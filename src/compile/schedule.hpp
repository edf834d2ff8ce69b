#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/parallel.hpp"
#include "graph/specialise.hpp"
#include "plan/planner.hpp"

namespace wgk::compile {

/// Every dispatch of a part of a model, and where each tensor lies. It holds nothing of a device.
struct Schedule {
  /// A buffer's worth of data.
  struct Value {
    enum class Kind {
      input,
      output,
      weight,     ///< The same at every run: a constant, or what a step of `setup` makes.
      temporary,  ///< In one of the working buffers, which it has to itself while it lives.
      alarm,
    };

    Kind kind = Kind::temporary;
    plan::TensorType type;
    std::size_t index = 0;  ///< Which input, output, working buffer or alarm.
    std::string key;  ///< Of a weight: equal keys, equal contents, in all of one model's schedules.
    graph::ConstantPtr constant;
    bool is_state = false;  ///< An input that steps write to.

    [[nodiscard]] std::uint64_t bytes() const {
      return Layout{type.dtype}.buffer_bytes(type.shape);
    }
  };

  struct Place {
    std::size_t value = 0;
    std::uint64_t offset = 0;
  };

  struct Step {
    std::string node;
    std::string summary;
    std::string package;
    /// Steps with the same request share it.
    std::shared_ptr<plan::Plan> plan;
    std::vector<Place> ports;
    std::vector<Place> scratch;
    std::size_t times = 1;  ///< How often its dispatches are repeated.
  };

  std::vector<Value> values;
  std::vector<Step> setup;
  std::vector<Step> steps;
  /// The sizes of the working buffers, the largest first.
  std::vector<std::uint64_t> buffers;
  std::vector<std::string> alarms;  ///< The step that raises each.
  /// As `graph::Part`'s. In a part that stops early, one may be an input.
  std::vector<std::size_t> outputs;
  std::optional<graph::Stage> next;
  std::optional<std::size_t> needed;
};

struct Target {
  /// A planner, and the request as the device's profile would have it.
  std::function<std::pair<plan::Planner, plan::Request>(const package::PackagePtr&, plan::Request)>
      planner;
  /// Whether the device has the weight with this key, and will keep it.
  std::function<bool(const std::string& key)> holds;
  Parallel& parallel;
};

/// By op: how many inputs of live ops, and outputs of the part, refer to it.
std::vector<std::size_t> count_readers(const graph::Part& part);

/// It splits the ops whose tensors exceed a binding.
Schedule schedule(const graph::Part& part, const Target& target);

/// Gives the temporaries their working buffers. WebGPU forbids one buffer to be both read-only and
/// writable in a dispatch, so no two that live at once share a buffer.
void plan_memory(Schedule& schedule);

}  // namespace wgk::compile
