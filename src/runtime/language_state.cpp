#include "runtime/language_state.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"

namespace wgk::runtime {
namespace {

// A row of a cache then ends where a binding may begin.
constexpr std::uint64_t capacity_multiple = 32;

template <class T>
Task<Tensor> tensor_of(const ContextPtr& context, std::vector<T> values, Shape shape,
                       DType dtype = dtype_of<T>) {
  const Layout layout{dtype};
  const Tensor tensor = co_await new_tensor(context, layout, std::move(shape), Contents::from_host);
  co_await write_bytes(Access::state(tensor), std::as_bytes(std::span{values}));
  co_return tensor;
}

/// So many members of the first axis.
Tensor members(const Tensor& whole, std::size_t first, std::size_t count) {
  const TensorState& state = Access::state(whole);
  Shape shape = state.shape;
  shape[0] = static_cast<std::int64_t>(count);
  return tensor_in(state.lease, state.range.size / state.shape[0] * first, state.layout, shape);
}

/// Few lengths need few recordings. Padding writes only past the end of a sequence.
std::int64_t padded_length(std::size_t tokens) {
  return static_cast<std::int64_t>(
      round_up(tokens, std::clamp<std::size_t>(std::bit_floor(tokens) / 4, 1, 64)));
}

}  // namespace

LanguageState::LanguageState(const ContextPtr& context, decoder::Decoder decoder,
                             std::int64_t chunk)
    : step_(std::move(decoder.step)),
      sampling_(std::move(decoder.sampling)),
      chunk_(chunk),
      model_(context, std::make_shared<const LoadedModel>(
                          std::move(decoder.graph), std::vector<package::PackagePtr>(), true)) {}

void LanguageState::check(std::span<const Token> tokens, std::int64_t room) const {
  if (std::ssize(tokens) + room > step_.context) {
    fail(ErrorCode::limit_exceeded,
         "the context of {} tokens is too short for {}{}; load the model with a longer one",
         step_.context, tokens.size(), room > 0 ? " and a reply" : "");
  }
  for (const Token token : tokens) {
    if (token < 0 || token >= step_.vocabulary) {
      fail(ErrorCode::invalid_argument, "token {} is outside the vocabulary of {}", token,
           step_.vocabulary);
    }
  }
}

Task<std::shared_ptr<Cache>> LanguageState::take_cache(std::size_t rows) {
  if (cache_.use_count() == 1 && cache_->is_sound && cache_->rows.size() >= rows) {
    co_return cache_;
  }
  const auto capacity =
      static_cast<std::int64_t>(step_.is_in_place ? round_up(step_.context, capacity_multiple) : 0);
  const std::string what = fmt::format("a cache of {} x {} tokens", rows, step_.context);
  std::vector<plan::TensorType> types;
  std::vector<std::uint64_t> sizes;
  for (const decoder::Step::Cache& part : step_.caches) {
    types.push_back({part.dtype,
                     {step_.is_in_place ? static_cast<std::int64_t>(rows) : 1, part.heads, capacity,
                      part.depth}});
    sizes.push_back(Layout{part.dtype}.buffer_bytes(types.back().shape));
    if (const std::uint64_t most = context()->limit("maxStorageBufferBindingSize");
        sizes.back() > most) {
      fail(ErrorCode::limit_exceeded,
           "{} needs {} bytes, in bindings of {}, but the device's have at most {}", what,
           sizes.back() * step_.caches.size(), sizes.back(), most);
    }
  }
  cache_.reset();
  // New buffers, since a step reads them first, and a used one may carry a failure.
  const std::vector<LeasePtr> leases = co_await lease_all(context(), sizes, Contents::zeros, what);
  const auto cache = std::make_shared<Cache>(Cache{.rows = std::vector<Cache::Row>(rows)});
  for (std::size_t index = 0; index < leases.size(); ++index) {
    const Tensor& whole = cache->whole.emplace_back(
        tensor_in(leases[index], 0, {types[index].dtype}, types[index].shape));
    for (std::size_t row = 0; row < rows; ++row) {
      cache->rows[row].tensors.push_back(step_.is_in_place ? members(whole, row, 1) : whole);
    }
  }
  co_return cache_ = cache;
}

std::pair<graph::Stage, std::vector<Tensor>> LanguageState::stage_of(
    const StepInputs& inputs) const {
  graph::Stage stage = step_.stage(inputs.size);
  std::vector<Tensor> tensors;
  const auto add = [&](graph::ValueId value, const Tensor& tensor, bool is_state) {
    if (tensor) {
      stage.tensors.push_back({value, Access::state(tensor).type(), tensor.dtype(), is_state});
      tensors.push_back(tensor);
    }
  };
  add(step_.tokens, inputs.tokens, false);
  add(step_.last, inputs.last, false);
  add(step_.settings, inputs.settings, false);
  add(step_.positions, inputs.positions, true);
  add(step_.random, inputs.random, true);
  add(step_.seen, inputs.seen, true);
  for (std::size_t index = 0; index < step_.caches.size(); ++index) {
    add(step_.caches[index].value, inputs.caches[index], step_.is_in_place);
  }
  return {std::move(stage), std::move(tensors)};
}

Task<Tensor> LanguageState::run(StepInputs& inputs, bool is_gpu_idle) {
  auto [stage, tensors] = stage_of(inputs);
  const std::vector<Tensor> outputs =
      co_await model_.run(std::move(stage), std::move(tensors), is_gpu_idle);
  std::copy(outputs.begin() + 1, outputs.end(), inputs.caches.begin());
  co_return outputs.front();
}

Task<StepInputs> LanguageState::sampler_inputs(const GenerateOptions& options,
                                               std::span<const std::vector<Token>> sequences,
                                               std::size_t first, std::uint32_t draws) const {
  const auto real = [](std::optional<double> value) {
    return static_cast<float>(value.value_or(0));
  };
  const std::int64_t rows = std::ssize(sequences);
  StepInputs inputs{
      .size = {.rows = rows, .top_k = options.temperature == 0 ? 1 : options.top_k.value_or(0)}};
  const std::vector<float> settings{real(options.temperature), real(options.top_p),
                                    real(options.min_p), real(options.repetition_penalty)};
  inputs.settings = co_await tensor_of(context(), settings, Shape(1, 4));
  const auto seed = std::bit_cast<std::array<std::uint32_t, 2>>(options.seed.value_or(0));
  const bool is_penalised = options.repetition_penalty != 1;
  std::vector<std::uint32_t> random;
  std::vector<std::uint32_t> seen(is_penalised ? rows * step_.vocabulary : 0);
  for (std::size_t row = 0; row < sequences.size(); ++row) {
    random.insert(random.end(), {seed[0], seed[1], static_cast<std::uint32_t>(first + row), draws});
    for (const Token token : is_penalised ? std::span(sequences[row]) : std::span<const Token>()) {
      seen[row * step_.vocabulary + token] = 1;
    }
  }
  Shape shape{rows, 4};
  inputs.random = co_await tensor_of(context(), random, shape);
  if (shape[1] = step_.vocabulary; is_penalised) {
    inputs.seen = co_await tensor_of(context(), std::move(seen), shape, DType::boolean);
  }
  co_return inputs;
}

Task<StepInputs> LanguageState::going_on(const Cache& cache, const GenerateOptions& options,
                                         std::span<const std::vector<Token>> sequences,
                                         std::size_t first) const {
  StepInputs inputs = co_await sampler_inputs(options, sequences, first, 1);
  std::vector<Token> tokens;
  std::vector<std::int32_t> positions;
  for (const std::vector<Token>& sequence : sequences) {
    tokens.push_back(sequence.back());
    positions.push_back(static_cast<std::int32_t>(sequence.size() - 1));
  }
  inputs.size.past = std::ranges::max(positions);
  const Shape column{inputs.size.rows, 1};
  inputs.tokens = co_await tensor_of(context(), tokens, column);
  inputs.positions = co_await tensor_of(context(), positions, Shape(1, inputs.size.rows));
  inputs.caches = cache.rows[first].tensors;
  for (std::size_t index = 0; index < cache.whole.size() && sequences.size() > 1; ++index) {
    inputs.caches[index] = members(cache.whole[index], first, sequences.size());
  }
  co_return inputs;
}

Task<> LanguageState::fill_chunk(StepInputs& inputs, std::span<const Token> tokens,
                                 std::int64_t past) const {
  inputs.size.past = past;
  std::vector<Token> padded(tokens.begin(), tokens.end());
  padded.resize(inputs.size.tokens);
  const Shape row{1, inputs.size.tokens};
  inputs.tokens = co_await tensor_of(context(), padded, row);
  const auto one = [&](std::int64_t number) {
    return tensor_of(context(), std::vector{static_cast<std::int32_t>(number)}, {1});
  };
  inputs.positions = co_await one(past);
  if (inputs.settings && padded.size() > 1 && !step_.gives_last_only) {
    inputs.last = co_await one(std::ssize(tokens) - 1);
  }
}

Task<Tensor> LanguageState::feed(Cache::Row& row, std::span<const Token> tokens,
                                 StepInputs inputs) {
  // Every token's logits must fit one binding.
  const auto logit_rows = static_cast<std::int64_t>(std::bit_floor(std::max<std::uint64_t>(
      context()->limit("maxStorageBufferBindingSize") / sizeof(float) / step_.vocabulary, 1)));
  const std::int64_t most = inputs.settings         ? chunk_
                            : step_.gives_last_only ? 1
                                                    : std::min(chunk_, logit_rows);
  const std::int64_t past = std::ssize(row.tokens);
  tokens = tokens.subspan(past, std::min(most, std::ssize(tokens) - past));
  inputs.size.tokens = step_.is_in_place && !step_.gives_last_only
                           ? std::min(most, padded_length(tokens.size()))
                           : std::ssize(tokens);
  inputs.caches = row.tensors;
  co_await fill_chunk(inputs, tokens, past);
  const Tensor output = co_await run(inputs, true);
  row.tensors = std::move(inputs.caches);
  row.tokens.insert(row.tokens.end(), tokens.begin(), tokens.end());
  co_return output;
}

Task<> LanguageState::load(UploadProgress progress) {
  const std::shared_ptr<Cache> cache = co_await take_cache(1);
  const std::vector<std::vector<Token>> one_token{{0}};
  const GenerateOptions options = sampling_.completed({});
  const StepInputs inputs = co_await going_on(*cache, options, one_token, 0);
  co_await model_.load(stage_of(inputs).first, std::move(progress));
}

Task<> LanguageState::logits(std::span<const Token> tokens, gpu::Queue::Sink sink) {
  const std::shared_ptr<Cache> cache = co_await take_cache(1);
  cache->is_sound = false;
  Cache::Row& row = cache->rows.front();
  const std::uint64_t row_bytes = step_.vocabulary * sizeof(float);
  for (row.tokens.clear(); row.tokens.size() < tokens.size();) {
    const std::size_t done = row.tokens.size();
    TensorState part = Access::state(co_await feed(row, tokens, StepInputs()));
    if (part.shape.back() != step_.vocabulary ||
        part.range.size < (row.tokens.size() - done) * row_bytes) {
      fail(ErrorCode::unsupported, "the model gives logits of shape {}, not {} for each token",
           to_string(part.shape), step_.vocabulary);
    }
    part.range.size = (row.tokens.size() - done) * row_bytes;
    const gpu::Queue::Sink placed = [&](std::uint64_t at, auto piece) {
      sink(done * row_bytes + at, piece);
    };
    co_await context()->queue.read(part.range, placed);
  }
  cache->is_sound = true;
}

Task<std::shared_ptr<PreparedState>> LanguageState::prepare(std::int64_t tokens,
                                                            std::int64_t past) {
  const std::shared_ptr<Cache> cache = co_await take_cache(1);
  std::vector<std::vector<Token>> sequence(1, std::vector<Token>(tokens));
  std::ranges::generate(sequence[0],
                        [next = 0, this]() mutable { return next++ % step_.vocabulary; });
  const GenerateOptions greedy = sampling_.completed({.temperature = 0, .repetition_penalty = 1});
  StepInputs inputs = co_await sampler_inputs(greedy, sequence, 0, 0);
  cache->rows.front().tokens.clear();
  inputs.caches = cache->rows.front().tensors;
  inputs.size.tokens = tokens;
  co_await fill_chunk(inputs, sequence[0], past);
  auto [stage, tensors] = stage_of(inputs);
  // So that every run is at the same position.
  std::ranges::find(stage.tensors, step_.positions, &graph::Stage::OnDevice::value)->is_state =
      false;
  co_return co_await model_.prepare(std::move(stage), std::move(tensors));
}

}  // namespace wgk::runtime
