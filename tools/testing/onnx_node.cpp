#include "testing/onnx_node.hpp"

#include <algorithm>
#include <cctype>

#include "core/elements.hpp"
#include "core/fail.hpp"

namespace wgk::testing {
namespace {

using graph::ValueId;
using package::Manifest;
using package::Port;

bool same_letters(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::vector<Number> numbers_of(const graph::Constant& constant) {
  if (constant.type.dtype == graph::float64) {
    fail(ErrorCode::unsupported, "WebGPU has no float64");
  }
  if (std::cmp_greater(element_count(constant.type.shape), max_listed_values)) {
    fail(ErrorCode::unsupported, "a tensor has over {} elements", max_listed_values);
  }
  const HostTensor tensor{.bytes = {constant.bytes.begin(), constant.bytes.end()}};
  std::vector<Number> numbers;
  visit_dtype(constant.type.dtype, [&]<class T>(T) {
    for (const T element : elements<T>(tensor)) {
      numbers.push_back({to_double(element)});
      if constexpr (std::integral<T>) {
        numbers.back().integer_bits = static_cast<std::uint64_t>(+element);
      }
    }
  });
  return numbers;
}

Value value_of(const graph::Constant& constant, bool prefers_scalar) {
  Value::List items;
  for (const Number& number : numbers_of(constant)) {
    items.push_back(number.integer_bits ? Value(*number.integer_bits) : Value(number.real));
  }
  const bool is_scalar = items.size() == 1 && (prefers_scalar || constant.type.shape.empty());
  return is_scalar ? items.front() : Value(items);
}

class NodeCase {
 public:
  NodeCase(const Manifest& manifest, const graph::Graph& graph)
      : manifest_(manifest), graph_(graph), node_(graph.nodes.front()) {}

  Case make() && {
    for (const auto& [name, value] : node_.attributes) {
      const package::Argument* argument = find_argument(name);
      (argument != nullptr ? test_.arguments[argument->name] : test_.attributes[name]) = value;
    }
    for (const auto& [name, tensor] : node_.tensors) {
      test_.attributes[name] = value_of(*tensor, true);
    }
    std::vector<ValueId> tensors;
    for (const ValueId input : node_.inputs) {
      if (input == graph::absent || names_port(input) || !set_parameter(name_of(input), input)) {
        tensors.push_back(input);
      }
    }
    add_inputs(tensors);
    add_outputs();
    return std::move(test_);
  }

 private:
  [[nodiscard]] const std::string& name_of(ValueId value) const { return graph_.names.at(value); }
  [[nodiscard]] const graph::Constant& tensor(ValueId value) const {
    return *graph_.constants.at(value);
  }

  [[nodiscard]] bool names_port(ValueId value) const {
    return std::ranges::count(manifest_.inputs, name_of(value), &Port::onnx) > 0;
  }

  [[nodiscard]] const package::Argument* find_argument(std::string_view name) const {
    const auto found = std::ranges::find_if(manifest_.arguments, [&](const auto& argument) {
      return same_letters(argument.name, name) || same_letters(argument.onnx, name);
    });
    return found == manifest_.arguments.end() ? nullptr : &*found;
  }

  /// Packages take as an argument or attribute what ONNX passes as a small tensor, such as `axes`.
  bool set_parameter(std::string_view name, ValueId value) {
    if (const package::Argument* argument = find_argument(name)) {
      return test_.arguments.emplace(argument->name, value_of(tensor(value), true)).second;
    }
    for (const package::Attribute& attribute : manifest_.attributes) {
      if (same_letters(attribute.name, name)) {
        const bool is_scalar = attribute.default_value && !is_list(attribute);
        return test_.attributes.emplace(attribute.name, value_of(tensor(value), is_scalar)).second;
      }
    }
    return false;
  }

  static bool is_list(const package::Attribute& attribute) {
    return attribute.default_value &&
           std::holds_alternative<Value::List>(attribute.default_value->data());
  }

  /// For an input whose name tells nothing: the one open parameter that it could be.
  void place_extra(ValueId value) {
    std::vector<std::string> open;
    for (const package::Argument& argument : manifest_.arguments) {
      if (!test_.arguments.contains(argument.name)) {
        open.push_back(argument.name);
      }
    }
    for (const package::Attribute& attribute : manifest_.attributes) {
      if ((attribute.required || is_list(attribute)) &&
          !test_.attributes.contains(attribute.name)) {
        open.push_back(attribute.name);
      }
    }
    if (open.size() == 1) {
      set_parameter(open.front(), value);
      return;
    }
    // Where the caller supplies the output, its shape says all that a shape input would.
    const bool is_shape = open.empty() && tensor(value).type.dtype == DType::int64 &&
                          !manifest_.outputs.empty() && !manifest_.outputs.front().shape;
    if (!is_shape) {
      fail(ErrorCode::unsupported, "the package has no input, attribute or argument for {:.100?}",
           name_of(value));
    }
  }

  [[nodiscard]] Data data_for(const Port& port, ValueId value) const {
    Data data{.kind = Data::Kind::values, .values = numbers_of(tensor(value))};
    if (const DType dtype = tensor(value).type.dtype; !accepts(manifest_, port, dtype)) {
      fail(ErrorCode::unsupported, "{} cannot be {}", port.name, to_string(dtype));
    }
    return data;
  }

  void add_inputs(const std::vector<ValueId>& values) {
    const bool by_name = std::ranges::all_of(
        values, [&](ValueId value) { return value == graph::absent || names_port(value); });
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == graph::absent) {
        continue;
      }
      const auto named = std::ranges::find(manifest_.inputs, name_of(values[i]), &Port::onnx);
      if (by_name && !test_.inputs.contains(named->name)) {
        test_.inputs[named->name] = {tensor(values[i]).type, data_for(*named, values[i])};
      } else if (i < manifest_.inputs.size()) {
        const Port& port = manifest_.inputs[i];
        test_.inputs[port.name] = {tensor(values[i]).type, data_for(port, values[i])};
      } else {
        place_extra(values[i]);
      }
    }
  }

  void add_outputs() {
    for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
      const ValueId value = node_.outputs[i];
      if (value == graph::absent) {
        continue;
      }
      if (i >= manifest_.outputs.size()) {
        fail(ErrorCode::unsupported, "the package has no output for {:.100?}", name_of(value));
      }
      const Port& port = manifest_.outputs[i];
      const plan::TensorType& type = tensor(value).type;
      test_.outputs[port.name] = {type.dtype, type.shape, data_for(port, value)};
    }
  }

  const Manifest& manifest_;
  const graph::Graph& graph_;
  const graph::Node& node_;
  Case test_;
};

}  // namespace

Case case_of_node(const Manifest& manifest, const graph::Graph& graph) {
  return NodeCase(manifest, graph).make();
}

}  // namespace wgk::testing
