#include "runtime/model_state.hpp"

#include <random>

#include "core/fail.hpp"
#include "plan/key.hpp"
#include "runtime/progress.hpp"

namespace wgk::runtime {
namespace {

constexpr std::size_t least_split_dispatches = 24;

std::string key_of(const graph::Stage& stage, std::size_t chooser) {
  plan::KeyWriter key;
  key.add(chooser);
  key.add(stage.node);
  key.add(stage.sequences);
  key.add(stage.tensors.size());
  for (const auto& [value, type, stored, is_state] : stage.tensors) {
    key.add(value);
    key.add(type);
    key.add(stored);
    key.add(is_state);
  }
  for (const auto& [value, constant] : stage.on_host) {
    key.add(value);
    key.add(constant->type);
    key.add(constant->bytes);
  }
  return key.take();
}

// The host takes half as long to encode a small dispatch as the GPU to run it, so the GPU can start
// on the first third while the host encodes the rest. The last `working` of its writes join the
// two.
Task<> start(gpu::Queue& queue, std::shared_ptr<gpu::Work> work, std::size_t working,
             bool is_gpu_idle) {
  if (is_gpu_idle && work->dispatches.size() >= least_split_dispatches) {
    const auto first = work->dispatches.begin();
    const auto third = first + std::ssize(work->dispatches) / 3;
    queue.push(std::make_shared<gpu::Work>(
        gpu::Work{work->name, {first, third}, work->reads, work->writes}));
    work->dispatches.erase(first, third);
    work->reads.insert(work->reads.end(), work->writes.end() - static_cast<std::ptrdiff_t>(working),
                       work->writes.end());
    // The rest is queued before any wait, which may be given up.
    Task<> flushed = queue.flush();
    queue.push(std::move(work));
    co_await flushed;
  } else {
    queue.push(std::move(work));
  }
  co_await queue.keep_up();
}

}  // namespace

ModelState::ModelState(ContextPtr context, std::shared_ptr<const LoadedModel> model)
    : context_(std::move(context)),
      model_(std::move(model)),
      recordings_(context_->budget.recordings) {}

graph::Stage ModelState::first_stage(const Tensors& inputs, std::vector<Tensor>& tensors) const {
  check_owner(context_, inputs);
  std::vector<LoadedModel::Given> given;
  for (const auto& [name, tensor] : inputs) {
    given.push_back({name, Access::state(tensor).layout, Access::state(tensor).shape});
    tensors.push_back(tensor);
  }
  return model_->first_stage(given);
}

Task<> ModelState::add_random(graph::Stage& stage, std::vector<Tensor>& tensors) {
  const graph::ValueId value = model_->graph.random;
  if (value == graph::absent) {
    co_return;
  }
  const plan::TensorType& type = model_->graph.constants[value]->type;
  if (!random_) {
    std::random_device entropy;
    std::vector<std::uint32_t> words{entropy(), entropy()};
    words.resize(static_cast<std::size_t>(type.shape[0]));
    const Layout layout{type.dtype};
    const Tensor made = co_await new_tensor(context_, layout, type.shape, Contents::from_host);
    co_await write_elements(Access::state(made), std::as_bytes(std::span(words)));
    // Another run may have made one meanwhile, and drawn from it.
    random_ = random_ ? random_ : made;
  }
  stage.tensors.push_back({value, type, type.dtype, true});
  tensors.push_back(random_);
}

graph::Part ModelState::specialised(const graph::Stage& stage) const {
  return graph::specialise(
      model_->graph, model_->packages, stage, model_->fuses,
      std::min(context_->limit("maxStorageBufferBindingSize"), context_->limit("maxBufferSize")));
}

Task<ModelState::RecordingPtr> ModelState::recording_for(const graph::Stage& stage,
                                                         UploadProgress progress) {
  std::string key = key_of(stage, context_->choosers_set);
  if (const RecordingPtr* known = recordings_.find(key)) {
    co_return *known;
  }
  context_->parallel->expect_jobs();
  const graph::Part part = specialised(stage);
  const RecordingPtr recording =
      co_await Recording::make(context_, part, weights_, std::move(progress));
  // The first to pass a node brings the model's own weights, which are no part of a cache.
  const bool is_first = started_.insert(stage.node).second;
  if (recordings_.find(key) == nullptr) {
    const std::uint64_t bytes = key.size() + recording->bytes(!is_first);
    recordings_.insert(std::move(key), recording, bytes);
  }
  co_return recording;
}

Task<> ModelState::make_room(const Recording& recording) {
  const std::vector<std::uint64_t>& sizes = recording.schedule().buffers;
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    if (index == working_.size()) {
      working_.push_back(co_await lease(context_, sizes[index], Contents::from_shader));
    } else if (working_[index]->buffer()->size < sizes[index]) {
      recordings_.for_each([](const RecordingPtr& other) { other->forget_buffers(); });
      LeasePtr larger = co_await lease(context_, sizes[index], Contents::from_shader);
      std::exchange(working_[index], std::move(larger))->buffer()->is_single_use = true;
    }
  }
}

Task<std::vector<Tensor>> ModelState::new_outputs(const Recording& recording,
                                                  const std::vector<Tensor>& inputs,
                                                  Contents contents) const {
  std::vector<Tensor> outputs;
  for (const std::size_t index : recording.schedule().outputs) {
    const compile::Schedule::Value& value = recording.schedule().values[index];
    if (value.kind == compile::Schedule::Value::Kind::input) {
      TensorState passed = Access::state(inputs[value.index]);
      passed.layout = {value.type.dtype};
      outputs.push_back(make_tensor(std::move(passed)));
    } else {
      const Layout layout{value.type.dtype};
      outputs.push_back(co_await new_tensor(context_, layout, value.type.shape, contents));
    }
  }
  co_return outputs;
}

Tensors ModelState::named(const std::vector<Tensor>& outputs) const {
  Tensors tensors;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    tensors.emplace(model_->graph.outputs[index].name, outputs[index]);
  }
  return tensors;
}

Task<Tensors> ModelState::run(const Tensors& inputs) {
  std::vector<Tensor> tensors;
  graph::Stage stage = first_stage(inputs, tensors);
  co_return named(co_await run(std::move(stage), std::move(tensors), true));
}

Task<> ModelState::load(graph::Stage stage, UploadProgress progress) {
  std::vector<Tensor> unused;
  co_await add_random(stage, unused);
  const RecordingPtr recording = co_await recording_for(stage, std::move(progress));
  co_await make_room(*recording);
}

Task<std::vector<Tensor>> ModelState::run(graph::Stage stage, std::vector<Tensor> tensors,
                                          bool is_gpu_idle) {
  co_await add_random(stage, tensors);
  Progress progress(context_, model_->graph);
  while (true) {
    const RecordingPtr recording = co_await recording_for(stage);
    std::vector<Tensor> outputs = co_await new_outputs(*recording, tensors, Contents::from_shader);
    co_await make_room(*recording);
    co_await start(context_->queue, recording->work(*context_, tensors, outputs, working_),
                   working_.size(), is_gpu_idle);
    const compile::Schedule& schedule = recording->schedule();
    if (!schedule.next) {
      co_return outputs;
    }
    stage = *schedule.next;
    tensors = std::move(outputs);
    is_gpu_idle = co_await progress.advance(schedule.needed, stage, tensors);
  }
}

Task<std::shared_ptr<PreparedState>> ModelState::prepare(const Tensors& inputs) {
  std::vector<Tensor> tensors;
  graph::Stage stage = first_stage(inputs, tensors);
  return prepare(std::move(stage), std::move(tensors));
}

Task<std::shared_ptr<PreparedState>> ModelState::prepare(graph::Stage stage,
                                                         std::vector<Tensor> tensors) {
  co_await add_random(stage, tensors);
  const graph::Part part = specialised(stage);
  if (part.next) {
    fail(ErrorCode::unsupported, "cannot prepare the model: node {:.100?} {}",
         model_->graph.nodes[part.next->node].name,
         part.needed ? fmt::format("needs the value {:.100?} on the host",
                                   model_->graph.names[part.next->tensors[*part.needed].value])
                     : "is a loop too long to unroll");
  }
  // A recording of its own, as the caller's commands may overtake pending ones and raise its alarm.
  const RecordingPtr recording = co_await Recording::make(context_, part, weights_);
  std::vector<LeasePtr> working;
  auto prepared = std::make_shared<PreparedState>(
      PreparedState{.context = context_, .dispatch_names = recording->dispatch_names()});
  for (const std::uint64_t bytes : recording->schedule().buffers) {
    working.push_back(co_await lease(context_, bytes, Contents::zeros));
    prepared->scratch.push_back({working.back()->buffer(), 0, bytes});
  }
  const std::vector<Tensor> outputs = co_await new_outputs(*recording, tensors, Contents::zeros);
  prepared->outputs = named(outputs);
  prepared->work = recording->work(*context_, tensors, outputs, working);
  prepared->held.assign(working.begin(), working.end());
  prepared->held.insert(prepared->held.end(),
                        {recording, std::make_shared<const std::vector<Tensor>>(tensors)});
  // The weights must be made before the caller's commands run.
  co_await context_->queue.flush();
  co_await context_->queue.rehearse(prepared->work);
  co_return prepared;
}

}  // namespace wgk::runtime
