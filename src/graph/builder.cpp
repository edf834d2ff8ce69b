#include "graph/builder.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "graph/fusions.hpp"
#include "graph/host.hpp"
#include "plan/key.hpp"

namespace wgk::graph {
namespace {

// With its output, a Concat then fits the eight bindings that every device has.
constexpr std::size_t max_concat_inputs = 6;

Ref with_view(const Ref& x, View view) { return {x.op, x.result, std::move(view)}; }

Op identity(const Ref& x) {
  return {.kind = Op::Kind::map,
          .inputs = {x},
          .results = {{x.dtype(), x.shape()}},
          .function = "Identity"};
}

/// Slices of one tensor that follow each other along `axis`, as one.
Ref rejoined(const Refs& parts, std::size_t axis) {
  Ref all = parts.front();
  for (const Ref& part : std::span(parts).subspan(1)) {
    const std::int64_t stride = all.view.strides[axis];
    if (part.op != all.op || part.result != all.result || part.view.strides != all.view.strides ||
        stride == 0 || part.view.offset != all.view.offset + all.shape()[axis] * stride) {
      return {};
    }
    all.view.shape[axis] += part.shape()[axis];
  }
  return all;
}

// The host computes float64 wherever the GPU would take float32.
DType checked_result_type(const package::Manifest& manifest, const Refs& inputs) {
  if (inputs.size() > manifest.inputs.size() ||
      (inputs.size() < manifest.inputs.size() && !manifest.inputs[inputs.size()].optional)) {
    fail(ErrorCode::invalid_argument, "{} cannot take {} inputs", manifest.name, inputs.size());
  }
  const package::Port& output = manifest.outputs.front();
  DType result = output.dtype.value_or(inputs.front().dtype());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const package::Port& port = manifest.inputs[index];
    const DType dtype = inputs[index].dtype();
    check_type(manifest, port, dtype == float64 ? DType::float32 : dtype);
    for (std::size_t other = 0; other < index && !port.type_variable.empty(); ++other) {
      if (manifest.inputs[other].type_variable == port.type_variable &&
          inputs[other].dtype() != dtype) {
        fail(ErrorCode::invalid_argument, "{} takes one type, not {} and {}", manifest.name,
             type_name(inputs[other].dtype()), type_name(dtype));
      }
    }
    result =
        !port.type_variable.empty() && port.type_variable == output.type_variable ? dtype : result;
  }
  const auto allowed = package::find_named(manifest.type_variables, output.type_variable);
  return allowed != nullptr && allowed->allowed.size() == 1 ? allowed->allowed.front() : result;
}

void complete_attributes(const package::Manifest& manifest, Values& attributes) {
  for (const auto& [name, value] : attributes) {
    const package::Attribute* declared = package::find_named(manifest.attributes, name);
    if (declared == nullptr ||
        (!declared->allowed.empty() && std::ranges::count(declared->allowed, value) == 0)) {
      fail(ErrorCode::unsupported, "{} does not take {} = {}", manifest.name, name,
           to_string(value));
    }
  }
  for (const package::Attribute& declared : manifest.attributes) {
    if (declared.default_value) {
      attributes.emplace(declared.name, *declared.default_value);
    } else if (declared.required && !attributes.contains(declared.name)) {
      fail(ErrorCode::invalid_argument, "missing attribute \"{}\"", declared.name);
    }
  }
}

}  // namespace

bool stays_fixed(const Refs& inputs, std::int64_t count) {
  std::int64_t held = 0;
  for (const Ref& input : inputs) {
    const std::int64_t all = element_count(input.base().shape);
    if (!input.op->is_fixed || input.view.distinct_count() != all) {
      return false;
    }
    held += all;
  }
  return count <= held;
}

const Op* made_by(const Ref& ref, std::string_view function) {
  return ref && ref.op->function == function && ref.result == 0 && ref.is_whole() ? ref.op
                                                                                  : nullptr;
}

Ref Builder::add(Op op) {
  const auto is_double = [](const Ref& input) { return input.dtype() == float64; };
  if (op.kind != Op::Kind::constant &&
      (op.results.front().dtype == float64 || std::ranges::any_of(op.inputs, is_double))) {
    fail(ErrorCode::unsupported,
         "a tensor of float64 would be on the GPU, and WebGPU has no such type");
  }
  op.number = ops_.size();
  op.node = node_;
  op.is_score = op.kind == Op::Kind::dots ||
                (op.kind == Op::Kind::map && std::ranges::any_of(op.inputs, [](const Ref& input) {
                   return input.op->is_score;
                 }));
  if (!op.inputs.empty()) {
    const auto is_weight = [](const Ref& input) {
      return input.op->is_fixed || input.op->constant;
    };
    op.is_fixed |= stays_fixed(op.inputs, element_count(op.results.front().shape)) ||
                   (rearranges_weights_ && std::ranges::all_of(op.inputs, is_weight));
    op.is_fixed = is_fixed_.value_or(op.is_fixed);
  }
  if (op.kind == Op::Kind::map || op.kind == Op::Kind::call) {
    op.keeps_order |=
        std::ranges::any_of(op.inputs, [](const Ref& input) { return input.op->keeps_order; });
  }
  const Op& added = ops_.emplace_back(std::move(op));
  return {&added, 0, View::dense(added.results.front().shape)};
}

Ref Builder::constant(ConstantPtr constant, bool is_fixed) {
  return add({.kind = Op::Kind::constant,
              .results = {constant->type},
              .is_fixed = is_fixed,
              .constant = std::move(constant)});
}

Ref Builder::integers(const Ints& elements, Shape shape, DType dtype) {
  return constant(from_integers({dtype, std::move(shape)}, elements));
}

Ref Builder::scalar(double number, DType dtype) {
  return constant(from_reals({dtype, {}}, {number}), true);
}

Ref Builder::empty(TensorType type) { return constant(make_constant(std::move(type), {})); }

Ref Builder::nothing(DType dtype) {
  return once(fmt::format("no {}", type_name(dtype)),
              [&] { return Refs{constant(make_constant({dtype, {0}}, {}), true)}; })
      .front();
}

const Refs& Builder::once(const std::string& key, const std::function<Refs()>& make) {
  const auto known = made_once_.find(key);
  return (known != made_once_.end() ? known : made_once_.emplace(key, make()).first)->second;
}

Ref Builder::from_weights(const std::function<Ref()>& make) {
  const bool outer = std::exchange(rearranges_weights_, true);
  Ref made = make();
  rearranges_weights_ = outer;
  return made;
}

Ref Builder::writable(const Ref& x) {
  const bool is_own = x.op->number >= first_of_node_ && !x.op->is_fixed && !x.op->inputs.empty();
  return x.is_whole() && (x.op->is_state || is_own) ? x : output_copy(x);
}

Ref Builder::view(const Ref& x, const View& picked) {
  const std::optional<View> direct = picked.over(x.view);
  Ref result = with_view(direct ? x : copy(x), direct.value_or(picked));
  // A later reshape may undo the one that needed a copy.
  if (direct && x.op->kind == Op::Kind::map && x.op->function == "Identity" && fuses_) {
    if (std::optional<View> through = direct->over(x.op->inputs[0].view)) {
      return with_view(x.op->inputs[0], std::move(*through));
    }
  }
  return result;
}

Ref Builder::reshape(const Ref& x, Shape shape) {
  if (element_count(shape) != x.view.count()) {
    fail(ErrorCode::invalid_argument, "cannot reshape {} to {}", to_string(x.shape()),
         to_string(shape));
  }
  return shape == x.shape() ? x : view(x, View::dense(std::move(shape)));
}

Ref Builder::broadcast(const Ref& x, const Shape& shape) {
  return with_view(x, x.view.broadcast(shape));
}

Ref Builder::transpose(const Ref& x, const Ints& order) {
  return with_view(x, x.view.permuted(order));
}

Ref Builder::transpose(const Ref& x) {
  Ints order = counting(x.rank());
  std::iter_swap(order.end() - 2, order.end() - 1);
  return transpose(x, order);
}

// An axis that is repeated, or of length 1, stays where it is.
Ints Builder::memory_order(const Ref& x) {
  Ints order = counting(x.rank());
  const auto pitch = [&](std::size_t place) { return std::abs(x.view.strides[order[place]]); };
  for (std::size_t outer = 0; outer < order.size() && x.op->keeps_order; ++outer) {
    for (std::size_t inner = outer + 1; inner < order.size() && pitch(outer) != 0; ++inner) {
      if (pitch(inner) > pitch(outer)) {
        std::swap(order[outer], order[inner]);
      }
    }
  }
  return order;
}

Ref Builder::restored(const Ref& x, const Ints& order) { return transpose(x, inverse(order)); }

Ref Builder::slice(const Ref& x, std::size_t axis, std::int64_t first, std::int64_t length,
                   std::int64_t step) {
  return with_view(x, x.view.sliced(axis, first, length, step));
}

Ref Builder::copy(const Ref& x) {
  if (is_small_and_known(x) || x.view.count() == 0) {
    return constant(make_constant({x.dtype(), x.shape()}, bytes_of(x)),
                    stays_fixed({x}, x.view.count()));
  }
  return add(identity(x));
}

Ref Builder::output_copy(const Ref& x) {
  Ref copied = add(identity(x));
  ops_.back().is_fixed = false;
  return copied;
}

Ref Builder::own(const Ref& x) {
  const bool is_own = x.is_whole() && x.op->number >= first_of_node_ && !x.op->inputs.empty();
  return is_own ? x : add(identity(x));
}

Ref Builder::dense(const Ref& x) {
  const bool is_aligned =
      x.dtype() == float64 ||
      x.view.offset * static_cast<std::int64_t>(gpu_bytes(x.dtype())) % binding_alignment == 0;
  return x.view.is_dense() && is_aligned && x.view.count() > 0 ? x : copy(x);
}

Ref Builder::map(std::string_view function, Refs inputs, Values attributes) {
  const PackagePtr package = packages_.builtin().find("ai.onnx", function);
  if (!package) {
    fail(ErrorCode::unsupported, "there is no package ai.onnx.{}", function);
  }
  complete_attributes(package->manifest(), attributes);
  const DType dtype = checked_result_type(package->manifest(), inputs);
  return add_map(function, std::move(inputs), std::move(attributes), dtype);
}

Ref Builder::cast(const Ref& x, DType dtype) {
  return x.dtype() == dtype ? x : add_map("Cast", {x}, {}, dtype);
}

Ref Builder::add_map(std::string_view function, Refs inputs, Values attributes, DType dtype) {
  TensorType type{dtype, {}};
  for (const Ref& input : inputs) {
    type.shape = broadcast_shapes(type.shape, input.shape());
  }
  for (Ref& input : inputs) {
    input = broadcast(input, type.shape);
  }
  const std::int64_t count = element_count(type.shape);
  if (count == 0) {
    return empty(std::move(type));
  }
  if (count > 1 && std::ranges::all_of(inputs, &Ref::is_literal)) {
    std::ranges::transform(inputs, inputs.begin(), first_of);
    return broadcast(add_map(function, std::move(inputs), std::move(attributes), dtype),
                     type.shape);
  }
  if (std::ranges::all_of(inputs, &Ref::is_known) &&
      (count <= max_host_elements || inputs.back().dtype() == float64)) {
    if (ConstantPtr computed = evaluate(function, attributes, inputs, type)) {
      return constant(std::move(computed), stays_fixed(inputs, count));
    }
  }
  const auto leader = std::ranges::find_if(inputs, [&](const Ref& input) {
    return input.op->keeps_order && input.view.distinct_count() == count;
  });
  if (const Ints order = leader == inputs.end() ? Ints() : memory_order(*leader);
      !std::ranges::is_sorted(order)) {
    std::ranges::for_each(inputs, [&](Ref& input) { input = transpose(input, order); });
    return restored(add_map(function, std::move(inputs), std::move(attributes), dtype), order);
  }
  if (Ref fused = fuses_ ? fuse_map(*this, function, inputs) : Ref()) {
    return fused;
  }
  return add({.kind = Op::Kind::map,
              .inputs = std::move(inputs),
              .results = {std::move(type)},
              .function = std::string(function),
              .attributes = std::move(attributes)});
}

Ref Builder::concat(Refs parts, std::size_t axis) {
  TensorType type{parts.front().dtype(), parts.front().shape()};
  if (axis >= type.shape.size()) {
    fail(ErrorCode::invalid_argument, "shape {} has no axis {}", to_string(type.shape), axis);
  }
  type.shape[axis] = 0;
  for (const Ref& part : parts) {
    Shape others = part.shape();
    if (others.size() == type.shape.size()) {
      type.shape[axis] = others[axis] += type.shape[axis];
    }
    if (others != type.shape || part.dtype() != type.dtype) {
      fail(ErrorCode::invalid_argument, "cannot join {} {} to {} {} on axis {}",
           type_name(part.dtype()), to_string(part.shape()), type_name(type.dtype),
           to_string(parts.front().shape()), axis);
    }
  }
  const std::int64_t count = element_count(type.shape);
  std::erase_if(parts, [](const Ref& part) { return part.view.count() == 0; });
  if (parts.size() <= 1) {
    return parts.empty() ? empty(std::move(type)) : parts.front();
  }
  if (Ref all = rejoined(parts, axis)) {
    return all;
  }
  if (count <= (type.dtype == DType::int64 ? max_host_coordinates : max_host_elements) &&
      std::ranges::all_of(parts, &Ref::is_known)) {
    const auto rows = static_cast<std::size_t>(element_count(
        {type.shape.begin(), type.shape.begin() + static_cast<std::ptrdiff_t>(axis)}));
    std::vector<std::vector<std::byte>> pieces(parts.size());
    std::ranges::transform(parts, pieces.begin(), bytes_of);
    std::vector<std::byte> bytes;
    for (std::size_t row = 0; row < rows; ++row) {
      for (const std::span<const std::byte> piece : pieces) {
        std::ranges::copy(piece.subspan(row * piece.size() / rows, piece.size() / rows),
                          std::back_inserter(bytes));
      }
    }
    return constant(make_constant(std::move(type), std::move(bytes)), stays_fixed(parts, count));
  }
  // A part that is one thick does not show where the axis lies.
  const Ref thickest = std::ranges::max(
      parts, {}, [&](const Ref& part) { return part.op->keeps_order ? part.shape()[axis] : 0; });
  if (const Ints order = memory_order(thickest); !std::ranges::is_sorted(order)) {
    std::ranges::for_each(parts, [&](Ref& part) { part = transpose(part, order); });
    return restored(concat(std::move(parts), static_cast<std::size_t>(inverse(order)[axis])),
                    order);
  }
  if (parts.size() > max_concat_inputs) {
    const auto share =
        static_cast<std::ptrdiff_t>((parts.size() + max_concat_inputs - 1) / max_concat_inputs);
    Refs groups;
    for (auto first = parts.begin(); first != parts.end();
         first += std::min(share, parts.end() - first)) {
      groups.push_back(concat({first, first + std::min(share, parts.end() - first)}, axis));
    }
    parts = std::move(groups);
  }
  return call("Concat", parts, {{"axis", axis}});
}

Ref Builder::join(Refs parts, std::size_t axis) {
  if (parts.size() <= 1) {
    return parts.empty() ? Ref() : parts.front();
  }
  TensorType type{parts.front().dtype(), parts.front().shape()};
  bool lines_up = element_count({type.shape.begin(),
                                 type.shape.begin() + static_cast<std::ptrdiff_t>(axis)}) == 1;
  for (const Ref& part : std::span(parts).subspan(1)) {
    lines_up &= element_count(type.shape) * gpu_bytes(type.dtype) % binding_alignment == 0;
    type.shape[axis] += part.shape()[axis];
  }
  if (!lines_up) {
    return concat(std::move(parts), axis);
  }
  for (Ref& part : parts) {
    part = own(part);
  }
  return add({.kind = Op::Kind::join, .inputs = std::move(parts), .results = {std::move(type)}});
}

Ref Builder::product(const Ref& a, const Ref& b, DType dtype) {
  const auto split = [](const Shape& shape) { return Shape(shape.begin(), shape.end() - 2); };
  if (a.dtype() != b.dtype() || a.shape().back() != b.shape()[b.rank() - 2]) {
    fail(ErrorCode::invalid_argument, "cannot multiply {} {} by {} {}", type_name(a.dtype()),
         to_string(a.shape()), type_name(b.dtype()), to_string(b.shape()));
  }
  const Shape batch = broadcast_shapes(split(a.shape()), split(b.shape()));
  const auto batched = [&](std::int64_t rows, std::int64_t columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const std::int64_t rows = a.shape()[a.rank() - 2];
  const std::int64_t depth = a.shape().back();
  TensorType type{dtype, batched(rows, b.shape().back())};
  if (depth == 0 || element_count(type.shape) == 0) {
    return broadcast(scalar(0, dtype), type.shape);
  }
  if (Ref fused = fuses_ ? fuse_codes(*this, a, b) : Ref()) {
    return cast(fused, dtype);
  }
  // The kernels do not step backwards.
  const auto forward = [&](const Ref& x) { return x.view.steps_backwards() ? copy(x) : x; };
  Refs inputs{broadcast(forward(a), batched(rows, depth)),
              broadcast(forward(b), batched(depth, b.shape().back()))};
  if (Ref fused =
          fuses_ && dtype == b.dtype() ? fuse_attention(*this, inputs[0], inputs[1]) : Ref()) {
    return fused;
  }
  return add(
      {.kind = Op::Kind::product, .inputs = std::move(inputs), .results = {std::move(type)}});
}

Refs Builder::call(const PackagePtr& package, const Refs& inputs, const Values& settings,
                   const Wanted& wanted, std::size_t times) {
  const package::Manifest& manifest = package->manifest();
  if (inputs.size() > manifest.inputs.size() || wanted.size() > manifest.outputs.size()) {
    fail(ErrorCode::unsupported, "{} does not take {} inputs and give {} outputs", manifest.name,
         inputs.size(), std::max<std::size_t>(wanted.size(), 1));
  }
  Op op{.kind = Op::Kind::call, .package = package, .times = times};
  op.function = packages_.stand_in(manifest.domain, manifest.name) ? "" : manifest.name;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (const package::Port& port = manifest.inputs[index]; inputs[index]) {
      check_type(manifest, port, inputs[index].dtype());
      const Ref& x = inputs[index];
      op.inputs.push_back(package::find_named(manifest.outputs, port.name) != nullptr ? writable(x)
                          : x.is_whole() && x.op->constant                            ? x
                                                                                      : dense(x));
      op.ports.push_back(port.name);
      op.request.inputs.emplace(port.name,
                                TensorType{inputs[index].dtype(), inputs[index].shape()});
    }
  }
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (const auto& type = wanted[index]) {
      op.request.outputs.emplace(manifest.outputs[index].name, *type);
    }
  }
  for (const auto& setting : settings) {
    const bool is_argument = package::find_named(manifest.arguments, setting.first) != nullptr;
    if (!is_argument && package::find_named(manifest.attributes, setting.first) == nullptr) {
      fail(ErrorCode::unsupported, "{} does not take the attribute {}", manifest.name,
           setting.first);
    }
    (is_argument ? op.request.arguments : op.request.attributes).insert(setting);
  }

  plan::KeyWriter key;
  key.add(package->id());
  key.add(op.request);
  const auto [known, is_new] = inferred_.try_emplace(key.take());
  if (is_new) {
    known->second = packages_.ports(package, op.request);
  }
  std::vector<const plan::Port*> made;
  for (const plan::Port& port : known->second) {
    if (port.is_input && storage_of(port) != Storage::plain) {
      fail(ErrorCode::unsupported,
           R"(a model cannot give {} its "{}", which is narrowed or packed)", manifest.name,
           port.name);
    }
    if (port.is_output) {
      made.push_back(&port);
      op.ports.push_back(port.name);
      op.results.push_back({port.storage, port.type.shape});
    }
  }
  if (made.empty()) {
    fail(ErrorCode::invalid_argument, "{} is asked for no output", manifest.name);
  }
  const Op* added = add(std::move(op)).op;
  Refs outputs(manifest.outputs.size());
  for (std::size_t result = 0; result < made.size(); ++result) {
    const plan::Port& port = *made[result];
    const auto position =
        package::find_named(manifest.outputs, port.name) - manifest.outputs.data();
    outputs[position] = cast({added, result, View::dense(port.type.shape)}, port.type.dtype);
  }
  return outputs;
}

Ref Builder::call(std::string_view name, const Refs& inputs, const Values& settings) {
  return call(packages_.get("ai.onnx", name), inputs, settings).front();
}

}  // namespace wgk::graph
