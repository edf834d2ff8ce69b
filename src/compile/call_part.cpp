#include "compile/call_part.hpp"

#include "compile/cut.hpp"
#include "core/fail.hpp"
#include "graph/rules.hpp"

namespace wgk::compile {

graph::Part part_of_call(const graph::Packages& packages, const package::Manifest& manifest,
                         const plan::Request& request, const std::vector<plan::Port>& ports,
                         std::uint64_t binding_bytes) {
  graph::Part part{std::make_unique<graph::Builder>(packages, true, binding_bytes)};
  graph::Builder& builder = *part.builder;
  builder.begin_node(manifest.name);
  graph::Refs inputs;
  std::vector<std::size_t> wanted;
  for (std::size_t index = 0; const plan::Port& port : ports) {
    const auto& declared = port.is_input ? manifest.inputs : manifest.outputs;
    const auto place =
        static_cast<std::size_t>(package::find_named(declared, port.name) - declared.data());
    if (port.is_input) {
      inputs.resize(place);
      const graph::Op input{.kind = graph::Op::Kind::input,
                            .results = {{port.storage, port.type.shape}},
                            .input = index++};
      inputs.push_back(builder.cast(builder.add(input), port.type.dtype));
    } else {
      wanted.push_back(place);
    }
  }
  Values settings = request.attributes;
  settings.insert(request.arguments.begin(), request.arguments.end());
  // Where a package differs from its rule, it takes a list for a small tensor...
  for (const std::string_view name : {"shape", "repeats", "starts", "ends", "axes", "steps"}) {
    const auto list = settings.find(name);
    if (list != settings.end() && !manifest.name.starts_with("Reduce")) {
      const graph::Ints numbers = integers_in(list->second);
      inputs.resize(name == "steps" ? 4 : inputs.size());
      inputs.push_back(builder.integers(numbers, {std::ssize(numbers)}));
      settings.erase(list);
    }
  }
  // ...a whole number for a float, and a flag for 0 or 1.
  for (auto& [name, value] : settings) {
    const auto* whole = std::get_if<std::int64_t>(&value.data());
    if (whole != nullptr &&
        (name == "alpha" || name == "beta" || name == "scale" || name == "softcap")) {
      value = static_cast<double>(*whole);
    } else if (const auto* flag = std::get_if<bool>(&value.data())) {
      value = *flag ? 1 : 0;
    }
  }
  const graph::Refs made =
      graph::apply_operator(builder, manifest.name, inputs, settings, wanted.back() + 1, INT32_MAX);
  const auto outputs = std::span(ports).last(wanted.size());
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const graph::Ref& output = made[wanted[index]];
    if (plan::TensorType{output.dtype(), output.shape()} != outputs[index].type) {
      fail(ErrorCode::unsupported, "\"{}\" would have another type or shape", outputs[index].name);
    }
    part.outputs.push_back(builder.own(builder.cast(output, outputs[index].storage)));
  }
  return part;
}

}  // namespace wgk::compile
