#include "compile/schedule.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "compile/kernels.hpp"
#include "compile/split.hpp"
#include "core/fail.hpp"
#include "core/json.hpp"
#include "package/digest.hpp"
#include "plan/key.hpp"

namespace wgk::compile {
namespace {

using Kind = Schedule::Value::Kind;

constexpr std::size_t short_constant_bytes = 64;
constexpr std::uint64_t least_split_bytes = 4096;

class Scheduler {
 public:
  Scheduler(const graph::Part& part, const Target& target, bool fuses)
      : part_(part),
        ops_(part.builder->ops()),
        target_(target),
        fuses_(fuses),
        readers_(count_readers(part)),
        places_(ops_.size()),
        keys_(ops_.size()) {}

  // From the outputs backwards, so that an op which a kernel has taken in is never asked for.
  Schedule run() && {
    for (const Op& op : ops_) {
      if (readers_[op.number] != 0 && (op.is_fixed || op.constant)) {
        keys_[op.number] = key_of(op);
      }
    }
    for (const Ref& output : part_.outputs) {
      Schedule::Value& value =
          schedule_
              .values[schedule_.outputs.emplace_back(place_of(*output.op, output.result).value)];
      if (value.kind == Kind::temporary) {
        value = {Kind::output, {output.dtype(), output.shape()}, schedule_.outputs.size() - 1};
      }
    }
    std::for_each(ops_.rbegin(), ops_.rend(), [&](const Op& op) { add_kernel(op); });
    target_.parallel.for_each(requests_.size(), [&](std::size_t index) {
      const Request& wanted = requests_[requests_.size() - 1 - index];
      try {
        *wanted.plan = wanted.planner.plan(wanted.request);
      } catch (const Error& error) {
        throw prefixed(fmt::format("node {:.100?}", wanted.op->node), error);
      }
    });
    std::for_each(calls_.rbegin(), calls_.rend(), [&](const Call& call) { add_step(call); });
    schedule_.next = part_.next;
    schedule_.needed = part_.needed;
    plan_memory(schedule_);
    return std::move(schedule_);
  }

 private:
  struct Call {
    const Op* op;
    Kernel kernel;
    std::shared_ptr<plan::Plan> plan;
  };

  /// One that is yet to be planned.
  struct Request {
    const Op* op;
    plan::Planner planner;
    plan::Request request;
    plan::Plan* plan;
  };

  [[nodiscard]] std::string key_of(const Op& op) const {
    if (op.initializer != graph::absent) {
      return op.attributes.empty()
                 ? fmt::format("{} ", op.initializer)
                 : fmt::format("{} from {} {} {} ", op.initializer,
                               to_string(op.attributes.at("first")), to_string(op.results[0].dtype),
                               to_string(op.results[0].shape));
    }
    plan::KeyWriter key;
    key.add(op.kind);
    key.add(op.results);
    key.add(op.package ? op.package->id() : op.function);
    key.add(op.attributes);
    key.add(op.request);
    key.add(op.constant ? op.constant->bytes : std::span<const std::byte>());
    for (const Ref& input : op.inputs) {
      key.add(keys_[input.op->number]);
      key.add(input.result);
      key.add(input.view.shape);
      key.add(input.view.strides);
      key.add(input.view.offset);
    }
    // A digest keeps a long chain's keys short.
    return op.constant && op.constant->bytes.size() <= short_constant_bytes
               ? key.take()
               : package::digest_of(key.take());
  }

  std::optional<Schedule::Place>& slot_of(const Op& op, std::size_t result) {
    places_[op.number].resize(op.results.size());
    return places_[op.number][result];
  }

  Schedule::Place start_of(const Ref& ref) {
    Schedule::Place place = place_of(*ref.op, ref.result);
    place.offset += static_cast<std::uint64_t>(ref.view.offset) * gpu_bytes(ref.dtype());
    return place;
  }

  Schedule::Place place_of(const Op& op, std::size_t result) {
    if (op.kind == Op::Kind::window) {
      return start_of(op.inputs[0]);
    }
    std::optional<Schedule::Place>& place = slot_of(op, result);
    if (place) {
      return *place;
    }
    if (op.kind == Op::Kind::call) {
      const auto input = static_cast<std::size_t>(
          std::ranges::find(op.ports, op.ports[op.inputs.size() + result]) - op.ports.begin());
      if (input < op.inputs.size()) {
        return place.emplace(place_of(*op.inputs[input].op, op.inputs[input].result));
      }
    }
    Schedule::Value value{.kind = op.kind == Op::Kind::input ? Kind::input : Kind::temporary,
                          .type = op.results[result],
                          .index = op.input,
                          .is_state = op.is_state};
    if (!keys_[op.number].empty()) {
      value = {Kind::weight, value.type, 0, keys_[op.number] + std::to_string(result), op.constant};
    }
    const std::size_t next = schedule_.values.size();
    const std::size_t index =
        op.constant ? constants_.try_emplace(value.key, next).first->second : next;
    if (index == next) {
      schedule_.values.push_back(std::move(value));
    }
    return place.emplace(Schedule::Place{index});
  }

  void add_kernel(const Op& op) {
    const auto has_elements = [](const plan::TensorType& type) {
      return element_count(type.shape) != 0;
    };
    if (places_[op.number].empty() || op.inputs.empty() ||
        std::ranges::none_of(op.results, has_elements)) {
      return;
    }
    bool is_held = op.is_fixed;
    for (std::size_t result = 0; result < op.results.size() && is_held; ++result) {
      const std::size_t value = place_of(op, result).value;
      is_held = target_.holds(schedule_.values[value].key);
    }
    if (is_held) {
      return;
    }
    if (op.kind == Op::Kind::join) {
      for (Schedule::Place place = place_of(op, 0); const Ref& part : op.inputs) {
        slot_of(*part.op, part.result) = place;
        place.offset += part.view.count() * gpu_bytes(part.dtype());
      }
      return;
    }
    Kernel kernel = kernel_for(op, fuses_ ? &readers_ : nullptr, part_.builder->packages());
    for (const auto& [port, ref] : kernel.tensors) {
      place_of(*ref.op, ref.result);
    }
    plan::KeyWriter key;
    key.add(kernel.package->id());
    key.add(kernel.request);
    std::shared_ptr<plan::Plan>& plan = plans_[key.take()];
    if (!plan) {
      plan = std::make_shared<plan::Plan>();
      auto [planner, request] = target_.planner(kernel.package, std::move(kernel.request));
      requests_.push_back({&op, std::move(planner), std::move(request), plan.get()});
    }
    calls_.push_back({&op, std::move(kernel), plan});
  }

  void add_step(const Call& call) {
    const Op& op = *call.op;
    const Kernel& kernel = call.kernel;
    Schedule::Step step{op.node, kernel.summary, kernel.package->id(), call.plan};
    step.times = op.times;
    for (const plan::Port& port : step.plan->ports) {
      const Ref& ref =
          std::ranges::find(kernel.tensors, port.name, &std::pair<std::string, Ref>::first)->second;
      step.ports.push_back(start_of(ref));
    }
    for (const plan::Scratch& scratch : step.plan->scratch) {
      step.scratch.push_back({schedule_.values.size()});
      Schedule::Value& value = schedule_.values.emplace_back();
      value.type = {DType::uint32, {static_cast<std::int64_t>(scratch.bytes / 4)}};
      if (scratch.id == plan::alarm_id) {
        value.kind = Kind::alarm;
        value.index = schedule_.alarms.size();
        schedule_.alarms.push_back(fmt::format("{} {:.100?}", kernel.summary, op.node));
      }
    }
    (op.is_fixed ? schedule_.setup : schedule_.steps).push_back(std::move(step));
  }

  const graph::Part& part_;
  const std::deque<Op>& ops_;
  const Target& target_;
  bool fuses_;
  Readers readers_;
  /// By op and result. An op that has none is not needed.
  std::vector<std::vector<std::optional<Schedule::Place>>> places_;
  std::unordered_map<std::string, std::size_t> constants_;  ///< Values, by key.
  std::vector<std::string> keys_;
  std::unordered_map<std::string, std::shared_ptr<plan::Plan>> plans_;
  std::vector<Call> calls_;
  std::vector<Request> requests_;
  Schedule schedule_;
};

}  // namespace

Readers count_readers(const graph::Part& part) {
  const std::deque<Op>& ops = part.builder->ops();
  Readers readers(ops.size());
  for (const Ref& output : part.outputs) {
    ++readers[output.op->number];
  }
  for (const Op& op : std::views::reverse(ops)) {
    for (const Ref& input : readers[op.number] == 0 ? std::span<const Ref>() : op.inputs) {
      ++readers[input.op->number];
    }
  }
  return readers;
}

// Only a refusal shows that something must be split, since many large results are never stored. The
// smaller pieces are for kernels whose scratch outgrows their tensors.
Schedule schedule(const graph::Part& part, const Target& target) {
  const bool fuses = part.builder->fuses();
  try {
    return Scheduler(part, target, fuses).run();
  } catch (const Error& refusal) {
    for (const unsigned share : {1, 8}) {
      const std::uint64_t bytes = part.builder->binding_bytes() / share;
      if (refusal.code() != ErrorCode::limit_exceeded || bytes < least_split_bytes) {
        break;
      }
      const graph::Part pieces = split(part, bytes);
      try {
        return Scheduler(pieces, target, fuses).run();
      } catch (const Error& error) {
        if (error.code() != ErrorCode::limit_exceeded || share != 1 ||
            std::string_view(error.what()).find("scratch") == std::string_view::npos) {
          throw;
        }
      }
    }
    throw;
  }
}

}  // namespace wgk::compile
