#include "plan/ports.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "core/fail.hpp"
#include "core/names.hpp"
#include "plan/limits.hpp"

namespace wgk::plan {
namespace {

using package::find_named;

constexpr std::size_t max_rank = 64;

template <class Map>
void check_names(std::string_view kind, const Map& given,
                 const std::vector<package::Port>& declared) {
  for (const auto& [name, type] : given) {
    if (find_named(declared, name) == nullptr) {
      throw Error(ErrorCode::invalid_argument,
                  unknown_name(kind, name, package::names_of(declared)));
    }
  }
}

DType storage_of(const package::Port& declared, DType logical) {
  return logical == DType::int64 ? declared.storage.value_or(logical) : logical;
}

std::uint64_t bytes_of(const Shape& shape, DType storage, bool packed) {
  return Layout{storage, packed && storage == DType::uint8 ? Storage::packed : Storage::plain}
      .buffer_bytes(shape);
}

void set_shape(Port& port, Shape shape) {
  if (shape.size() > max_rank) {
    fail(ErrorCode::limit_exceeded, "\"{}\" has rank {}, over the limit of {}", port.name,
         shape.size(), max_rank);
  }
  port.bytes = bytes_of(shape, port.storage, port.packed);
  port.type.shape = std::move(shape);
}

Port::Narrowing narrowing_of(const package::Port& declared) {
  switch (declared.narrowing) {
    case package::Port::Narrowing::checked:
      return Port::Narrowing::checked;
    case package::Port::Narrowing::saturating:
      return Port::Narrowing::saturating;
    case package::Port::Narrowing::none:
      break;
  }
  return Port::Narrowing::none;
}

bool contains(const std::vector<DType>& dtypes, DType dtype) {
  return std::ranges::find(dtypes, dtype) != dtypes.end();
}

[[noreturn]] void refuse_dtype(std::string_view kind, std::string_view name, DType dtype,
                               const std::vector<DType>& allowed) {
  std::vector<std::string_view> names(allowed.size());
  std::ranges::transform(allowed, names.begin(), [](DType item) { return to_string(item); });
  fail(ErrorCode::invalid_argument, "{} \"{}\" is {}, but must be {}{}", kind, name,
       to_string(dtype), names.size() > 1 ? "one of " : "", fmt::join(names, ", "));
}

}  // namespace

BoundPorts::BoundPorts(const package::Manifest& manifest, const Request& request,
                       const Parameters& parameters)
    : manifest_(manifest), request_(request) {
  check_names("input", request.inputs, manifest.inputs);
  check_names("output", request.outputs, manifest.outputs);
  ports_.reserve(manifest.inputs.size() + manifest.outputs.size());
  for (const package::Port& declared : manifest.inputs) {
    add_input(declared);
  }
  for (const package::Port& declared : manifest.outputs) {
    add_output(declared, parameters);
  }
}

const TensorType* BoundPorts::supplied_output(std::string_view name) const {
  const auto found = request_.outputs.find(name);
  return found != request_.outputs.end() && found->second ? &*found->second : nullptr;
}

std::vector<DType> BoundPorts::allowed_dtypes(const package::Port& declared) const {
  if (const auto* variable = find_named(manifest_.type_variables, declared.type_variable)) {
    return variable->allowed;
  }
  return {declared.dtype.value_or(DType::float32)};
}

Port& BoundPorts::add(const package::Port& declared, std::string_view kind, DType dtype) {
  const std::vector<DType> allowed = allowed_dtypes(declared);
  // A projected port also takes a tensor that is already of its storage type.
  const bool stands_for_int64 = declared.storage == dtype && !contains(allowed, dtype);
  const DType logical = stands_for_int64 ? DType::int64 : dtype;
  if (!contains(allowed, logical)) {
    refuse_dtype(kind, declared.name, dtype, allowed);
  }
  const DType storage = storage_of(declared, logical);
  if (!declared.type_variable.empty()) {
    const Variable* bound = find_named(variables_, declared.type_variable);
    if (bound == nullptr) {
      variables_.push_back({declared.type_variable, logical, storage, declared.name});
    } else if (bound->logical != logical) {
      fail(ErrorCode::invalid_argument, R"({} "{}" is {}, but must be {} as "{}" is)", kind,
           declared.name, to_string(dtype), to_string(bound->logical), bound->port);
    }
  }
  return ports_.emplace_back(
      Port{.name = declared.name,
           .type = {.dtype = dtype},
           .storage = storage,
           .narrowing = dtype == storage ? Port::Narrowing::none : narrowing_of(declared),
           .packed = declared.packed && dtype == DType::uint8});
}

void BoundPorts::add_input(const package::Port& declared) {
  const auto given = request_.inputs.find(declared.name);
  if (given == request_.inputs.end()) {
    if (!declared.optional || request_.outputs.contains(declared.name)) {
      fail(ErrorCode::invalid_argument, "missing input \"{}\"", declared.name);
    }
    return;
  }
  Port& port = add(declared, "input", given->second.dtype);
  port.is_input = true;
  port.is_output = find_named(manifest_.outputs, declared.name) != nullptr;
  set_shape(port, given->second.shape);
  if (const TensorType* output = supplied_output(declared.name);
      output != nullptr && *output != port.type) {
    fail(ErrorCode::invalid_argument,
         "\"{}\" is updated in place, but is {} {} as an input and {} {} as an output", port.name,
         to_string(port.type.dtype), to_string(port.type.shape), to_string(output->dtype),
         to_string(output->shape));
  }
}

void BoundPorts::add_output(const package::Port& declared, const Parameters& parameters) {
  const bool in_place = find_named(manifest_.inputs, declared.name) != nullptr;
  if (in_place || (declared.optional && !request_.outputs.contains(declared.name))) {
    return;
  }
  const TensorType* supplied = supplied_output(declared.name);
  if (supplied == nullptr && !declared.shape) {
    fail(ErrorCode::invalid_argument,
         "output \"{}\" must be supplied, as the manifest does not infer its shape", declared.name);
  }
  Port& port = add(declared, "output",
                   supplied != nullptr ? supplied->dtype : infer_dtype(declared, parameters));
  port.is_output = true;
  set_shape(port, supplied != nullptr ? supplied->shape : Shape{0});
}

DType BoundPorts::infer_dtype(const package::Port& declared, const Parameters& parameters) const {
  if (const Variable* bound = find_named(variables_, declared.type_variable)) {
    return bound->logical;
  }
  const auto* to = find_named(manifest_.attributes, "to");
  if (!declared.type_variable.empty() && manifest_.domain == "ai.onnx" && to != nullptr &&
      to->required) {
    const jinja::Value& code = *parameters.attrs.as_dict().find("to");
    const auto dtype = code.is_string() ? parse_dtype(code.as_string())
                                        : from_onnx_code(code.to_int64().value_or(0));
    if (!dtype) {
      fail(ErrorCode::invalid_argument, "attribute \"to\" is {}, which is no type that wgk has",
           show(code));
    }
    return *dtype;
  }
  const std::vector<DType> allowed = allowed_dtypes(declared);
  if (allowed.size() == 1) {
    return allowed.front();
  }
  for (const Port& port : ports_) {
    if (port.is_input && contains(allowed, port.type.dtype)) {
      return port.type.dtype;
    }
  }
  fail(ErrorCode::invalid_argument,
       "output \"{}\" must be supplied, as its type does not follow from the inputs",
       declared.name);
}

void BoundPorts::infer_shape(Port& port, Frame& frame) const {
  const auto& formula = find_named(manifest_.outputs, port.name)->shape;
  if (supplied_output(port.name) == nullptr) {
    set_shape(port, frame.evaluate_shape(*formula));
    return;
  }
  Shape inferred = port.type.shape;
  try {
    if (formula) {
      inferred = frame.evaluate_shape(*formula);
    }
  } catch (const Error&) {
    // The formula may serve only some requests, and leave the caller to supply the rest.
    return;
  }
  if (inferred != port.type.shape) {
    fail(ErrorCode::invalid_argument, "output \"{}\" has shape {}, but this call gives {}",
         port.name, to_string(port.type.shape), to_string(inferred));
  }
}

std::optional<Error> BoundPorts::infer_shapes(Frame& frame) {
  std::optional<Error> fault;
  for (Port& port : ports_) {
    try {
      if (!port.is_input) {
        infer_shape(port, frame);
      }
    } catch (const Error& error) {
      fault = fault.value_or(error);
    }
  }
  inferred_ = true;
  return fault;
}

void BoundPorts::publish(Frame& frame) const {
  jinja::Dict shapes;
  jinja::Dict ranks;
  jinja::Dict tensor_dtypes;
  jinja::Dict present;
  for (const auto* declared : {&manifest_.inputs, &manifest_.outputs}) {
    for (const package::Port& port : *declared) {
      present.set(port.name, false);
    }
  }
  for (const Port& port : ports_) {
    present.set(port.name, true);
    tensor_dtypes.set(port.name, to_string(port.storage));
    if (inferred_ || port.is_input || supplied_output(port.name) != nullptr) {
      shapes.set(port.name, jinja::Value::list_of(port.type.shape));
      ranks.set(port.name, port.type.shape.size());
    }
  }
  jinja::Dict dtypes;
  jinja::Dict logical_dtypes;
  for (const Variable& variable : variables_) {
    dtypes.set(variable.name, wgsl_element(variable.storage));
    logical_dtypes.set(variable.name, to_string(variable.logical));
  }
  frame.set("shapes", std::move(shapes));
  frame.set("ranks", std::move(ranks));
  frame.set("tensorDtypes", std::move(tensor_dtypes));
  frame.set("present", std::move(present));
  frame.set("dtypes", std::move(dtypes));
  frame.set("logicalDtypes", std::move(logical_dtypes));
}

std::uint64_t bound_bytes(const package::Port& declared, const TensorType& type) {
  return bytes_of(type.shape, storage_of(declared, type.dtype), declared.packed);
}

std::vector<const package::Derive*> shape_derives(const package::Manifest& manifest) {
  std::set<std::string_view> reached;
  for (const package::Port& output : manifest.outputs) {
    if (output.shape) {
      reached.insert(output.shape->reads.begin(), output.shape->reads.end());
    }
  }
  // A derive reads only earlier ones, so one sweep backwards finds them all.
  std::vector<const package::Derive*> derives;
  for (const package::Derive& derive : std::views::reverse(manifest.derives)) {
    if (reached.contains(derive.name)) {
      reached.insert(derive.value.reads.begin(), derive.value.reads.end());
      derives.push_back(&derive);
    }
  }
  std::ranges::reverse(derives);
  return derives;
}

}  // namespace wgk::plan
