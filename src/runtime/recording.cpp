#include "runtime/recording.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "runtime/calls.hpp"

namespace wgk::runtime {
namespace {

using compile::Schedule;
using Kind = Schedule::Value::Kind;

constexpr std::uint64_t bytes_per_step = 2048;
constexpr std::uint64_t bytes_per_program = 4096;

constexpr std::size_t stays = SIZE_MAX;

/// By value: the last step of the setup that uses it, or `stays` if a run does.
std::vector<std::size_t> last_setup_uses(const Schedule& schedule) {
  std::vector<std::size_t> last(schedule.values.size());
  for (const auto* steps : {&schedule.setup, &schedule.steps}) {
    for (std::size_t index = 0; index < steps->size(); ++index) {
      for (const auto* places : {&(*steps)[index].ports, &(*steps)[index].scratch}) {
        for (const Schedule::Place& place : *places) {
          last[place.value] = steps == &schedule.setup ? index : stays;
        }
      }
    }
  }
  return last;
}

Places places_of(const Schedule::Step& step, const std::vector<Range>& values) {
  Places places;
  for (std::size_t index = 0; index < step.ports.size(); ++index) {
    const Range& whole = values[step.ports[index].value];
    places.ports.push_back(
        {whole.buffer, whole.offset + step.ports[index].offset, step.plan->ports[index].bytes});
  }
  for (const Schedule::Place& place : step.scratch) {
    places.scratch.push_back(values[place.value]);
  }
  return places;
}

}  // namespace

Task<std::shared_ptr<Recording>> Recording::make(const ContextPtr& context, const graph::Part& part,
                                                 HeldWeights& weights, UploadProgress progress) {
  std::vector<LeasePtr> held;
  const compile::Target target{
      .planner =
          [&](const package::PackagePtr& package, plan::Request request) {
            const std::shared_ptr<Programs> programs = Programs::of(*context, package);
            ++context->statistics.plans_made;
            return std::pair(programs->planner(), programs->tuned(*context, std::move(request)));
          },
      .holds =
          [&](const std::string& key) {
            return weights.contains(key) && held.emplace_back(weights.at(key).lock());
          },
      .parallel = *context->parallel};
  const auto recording = std::make_shared<Recording>();
  const Schedule& schedule = recording->schedule_ = compile::schedule(part, target);

  std::map<const plan::Plan*, ProgramPtr> distinct;
  std::vector<ProgramPtr> setup;
  for (const auto* steps : {&schedule.setup, &schedule.steps}) {
    for (const Schedule::Step& step : *steps) {
      ProgramPtr& program = distinct[step.plan.get()];
      if (!program) {
        program = std::make_shared<Program>(*context, step.plan);
        // The text is most of a plan's size, and the compiler has its own copy.
        std::ranges::for_each(step.plan->passes,
                              [](plan::Pass& pass) { std::string().swap(pass.wgsl); });
      }
      (steps == &schedule.setup ? setup : recording->programs_).push_back(program);
    }
  }
  if (!schedule.alarms.empty()) {
    std::vector<std::string> messages(schedule.alarms.size());
    std::ranges::transform(schedule.alarms, messages.begin(), alarm_message);
    recording->alarm_ = make_alarm(*context, std::move(messages));
  }
  recording->kept_.resize(schedule.steps.size());
  recording->host_bytes_ =
      schedule.steps.size() * bytes_per_step + (distinct.size() + 1) * bytes_per_program;

  Uploader uploader(std::move(progress));
  co_await recording->load_weights(context, weights, uploader);
  co_await recording->run_setup(context, setup, uploader);
  for (const auto& entry : distinct) {
    co_await entry.second->compiled();
  }
  // Only now, so that no other run takes a weight that is not made yet.
  for (std::size_t index = 0; index < schedule.values.size(); ++index) {
    if (const LeasePtr& weight = recording->weights_[index]) {
      weights[schedule.values[index].key] = weight;
    }
  }
  std::erase_if(weights, [](const auto& entry) { return entry.second.expired(); });
  co_return recording;
}

// All that stays is allocated before anything is uploaded, so a model that is too large fails
// early.
Task<> Recording::load_weights(const ContextPtr& context, const HeldWeights& weights,
                               Uploader& uploader) {
  weights_.resize(schedule_.values.size());
  const std::vector<std::size_t> last_uses = last_setup_uses(schedule_);
  std::vector<std::size_t> lacking;
  std::vector<std::uint64_t> sizes;
  for (std::size_t index = 0; index < weights_.size(); ++index) {
    const Schedule::Value& value = schedule_.values[index];
    const auto known = value.kind == Kind::weight ? weights.find(value.key) : weights.end();
    weights_[index] = known == weights.end() ? nullptr : known->second.lock();
    if (value.kind != Kind::weight || weights_[index]) {
      continue;
    }
    if (value.constant) {
      uploader.expect(*value.constant);
    }
    if (last_uses[index] == stays) {
      lacking.push_back(index);
      new_weight_bytes_ += sizes.emplace_back(value.bytes());
    }
  }
  const std::vector<LeasePtr> leases =
      co_await lease_all(context, sizes, Contents::from_host, "the model's weights");
  for (std::size_t index = 0; index < leases.size(); ++index) {
    weights_[lacking[index]] = leases[index];
    if (const graph::ConstantPtr& constant = schedule_.values[lacking[index]].constant) {
      co_await uploader.upload(*constant, leases[index]);
    }
  }
}

// What only the setup uses comes just before its first step, and goes after its last.
Task<> Recording::run_setup(const ContextPtr& context, const std::vector<ProgramPtr>& programs,
                            Uploader& uploader) {
  const std::vector<std::size_t> last_uses = last_setup_uses(schedule_);
  std::vector<Range> ranges(schedule_.values.size());
  for (std::size_t index = 0; index < programs.size(); ++index) {
    const Schedule::Step& step = schedule_.setup[index];
    std::vector<Schedule::Place> places = step.ports;
    places.insert(places.end(), step.scratch.begin(), step.scratch.end());
    for (const Schedule::Place& place : places) {
      const Schedule::Value& value = schedule_.values[place.value];
      LeasePtr& held = weights_[place.value];
      if (!held && value.kind != Kind::alarm) {
        held = co_await lease(context, value.bytes(),
                              value.constant ? Contents::from_host : Contents::from_shader);
        held->buffer()->is_single_use = true;
        if (value.constant) {
          co_await uploader.upload(*value.constant, held);
        }
      }
      ranges[place.value] =
          held ? Range{held->buffer(), 0, value.bytes()} : alarm_->word(value.index);
    }
    co_await programs[index]->compiled();
    co_await enqueue(context->queue, bind_program(*context, step.node, *programs[index],
                                                  places_of(step, ranges), alarm_));
    for (const Schedule::Place& place : places) {
      ranges[place.value] = {};
      weights_[place.value] = last_uses[place.value] == index ? nullptr : weights_[place.value];
    }
  }
  schedule_.setup.clear();
}

Range Recording::range_of(const Schedule::Value& value, const std::vector<Tensor>& inputs,
                          const std::vector<Tensor>& outputs,
                          const std::vector<LeasePtr>& working) const {
  switch (value.kind) {
    case Kind::input:
      return Access::state(inputs[value.index]).range;
    case Kind::output:
      return Access::state(outputs[value.index]).range;
    case Kind::weight: {
      const LeasePtr& weight = weights_[&value - schedule_.values.data()];
      return weight ? Range{weight->buffer(), 0, value.bytes()} : Range();
    }
    case Kind::alarm:
      return alarm_->word(value.index);
    case Kind::temporary:
      break;
  }
  return {working[value.index]->buffer(), 0, value.bytes()};
}

std::shared_ptr<gpu::Work> Recording::work(Context& context, const std::vector<Tensor>& inputs,
                                           const std::vector<Tensor>& outputs,
                                           const std::vector<LeasePtr>& working) {
  auto work = std::make_shared<gpu::Work>(gpu::Work{.name = "the model", .alarm = alarm_});
  std::vector<Range> ranges;
  ranges.reserve(schedule_.values.size());
  for (const Schedule::Value& value : schedule_.values) {
    const Range& range = ranges.emplace_back(range_of(value, inputs, outputs, working));
    if (range.buffer && value.kind != Kind::temporary && value.kind != Kind::alarm) {
      (value.kind == Kind::output ? work->writes : work->reads)
          .push_back(bytes_used(range, value.type.shape));
    }
    if (value.is_state) {
      work->writes.push_back(range);
    }
  }
  for (const LeasePtr& buffer : working) {
    work->writes.push_back({buffer->buffer(), 0, buffer->buffer()->size});
  }
  const auto is_runs_own = [&](const Schedule::Place& place) {
    const Kind kind = schedule_.values[place.value].kind;
    return kind == Kind::input || kind == Kind::output;
  };
  for (std::size_t index = 0; index < programs_.size(); ++index) {
    const Schedule::Step& step = schedule_.steps[index];
    std::vector<WorkPtr> fresh;
    if (kept_[index].empty() && std::ranges::any_of(step.ports, is_runs_own)) {
      fresh = bind_cached(context, step.node, programs_[index], places_of(step, ranges));
    } else if (kept_[index].empty()) {
      kept_[index] = bind_program(context, step.node, *programs_[index], places_of(step, ranges));
    }
    for (std::size_t time = 0; time < step.times; ++time) {
      for (const WorkPtr& piece : fresh.empty() ? kept_[index] : fresh) {
        work->dispatches.insert(work->dispatches.end(), piece->dispatches.begin(),
                                piece->dispatches.end());
      }
    }
  }
  return work;
}

std::uint64_t Recording::bytes(bool with_weights) const {
  return host_bytes_ + (with_weights ? new_weight_bytes_ : 0);
}

std::vector<std::string> Recording::dispatch_names() const {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < programs_.size(); ++index) {
    const Schedule::Step& step = schedule_.steps[index];
    names.insert(names.end(), programs_[index]->steps.size() * step.times,
                 fmt::format("{}: {}", step.summary, step.plan->variant));
  }
  return names;
}

}  // namespace wgk::runtime
