#include "plan/bindings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "plan/limits.hpp"

namespace wgk::plan {
namespace {

using Buffer = package::Binding::Buffer;
using package::Field;

// In the order of the enumerations.
constexpr std::array<std::string_view, 3> address_spaces{"storage, read", "storage, read_write",
                                                         "uniform"};
constexpr std::array<std::string_view, 3> field_types{"u32", "i32", "f32"};

std::string_view type_name(const Field& field) {
  return field_types.at(static_cast<std::size_t>(field.type));
}

std::size_t padded_size(const std::vector<Field>& fields) { return (fields.size() + 3) / 4 * 4; }

std::string struct_declaration(const package::Binding& binding) {
  std::string members;
  for (const Field& field : binding.fields) {
    members.append(field.name).append(": ").append(type_name(field)).append(", ");
  }
  // Published manifests have fields of their own with these names.
  auto pads = std::ranges::count_if(
      binding.fields, [](const Field& field) { return field.name.starts_with("_pad"); });
  for (std::size_t i = binding.fields.size(); i < padded_size(binding.fields); ++i) {
    members += fmt::format("_pad{}: u32, ", pads++);
  }
  members.resize(members.size() - 2);
  return fmt::format("struct {} {{ {} }};\n", binding.struct_name, members);
}

std::optional<std::uint32_t> encode(const jinja::Value& value, Field::Type type) {
  if (!value.is_number() && !value.is_bool()) {
    return std::nullopt;
  }
  const double number = value.to_number();
  if (type == Field::Type::f32) {
    return std::isnan(number)
               ? std::nullopt
               : std::optional(std::bit_cast<std::uint32_t>(static_cast<float>(number)));
  }
  const auto whole = jinja::Value(number).to_int64();
  if (whole && (type == Field::Type::u32 ? std::in_range<std::uint32_t>(*whole)
                                         : std::in_range<std::int32_t>(*whole))) {
    return static_cast<std::uint32_t>(*whole);
  }
  return std::nullopt;
}

bool conflict(const Binding& a, const Binding& b) {
  return a.source != Binding::Source::uniform && a.source == b.source && a.index == b.index &&
         (a.writable || b.writable);
}

}  // namespace

PassBindings::PassBindings(const package::Pass& pass, const package::Variant& variant,
                           const std::vector<Port>& ports, Frame& frame)
    : pass_(pass), variant_(variant), ports_(ports), frame_(frame) {}

Binding PassBindings::locate(const package::Binding& declared) const {
  Binding binding{.name = declared.name,
                  .source = Binding::Source::uniform,
                  .writable = declared.buffer == Buffer::storage,
                  .as_uniform = declared.buffer == Buffer::uniform};
  const auto position = [&](const auto& items, auto name) {
    const auto found = std::ranges::find(items, declared.target, name);
    if (found == items.end()) {
      frame_.fail_at(declared.path, ErrorCode::invalid_package,
                     fmt::format("variant {} binds \"{}\", which this call lacks", variant_.id,
                                 declared.target));
    }
    return static_cast<std::size_t>(found - items.begin());
  };
  if (declared.source == package::Binding::Source::port) {
    binding.source = Binding::Source::port;
    binding.index = position(ports_, &Port::name);
  } else if (declared.source == package::Binding::Source::intermediate) {
    binding.source = Binding::Source::scratch;
    binding.index = position(variant_.intermediates, &package::Intermediate::id);
  }
  return binding;
}

std::string PassBindings::element_of(const package::Binding& declared) const {
  const std::string_view element = declared.element_type;
  if (element.empty()) {
    const Binding binding = locate(declared);
    return std::string(wgsl_element(binding.source == Binding::Source::port
                                        ? ports_[binding.index].storage
                                        : variant_.intermediates.at(binding.index).dtype));
  }
  if (!element.starts_with('$')) {
    return declared.element_type;
  }
  const jinja::Value value = frame_.get(element.substr(1));
  if (!value.is_string()) {
    frame_.fail_at(declared.path, ErrorCode::invalid_package,
                   fmt::format("elementType {} is {}, not a WGSL type", element, show(value)));
  }
  return value.as_string();
}

std::string PassBindings::type_of(const package::Binding& declared) const {
  if (!declared.fields.empty()) {
    return declared.struct_name;
  }
  auto length = static_cast<std::int64_t>(declared.length);
  if (!declared.length_derive.empty()) {
    const jinja::Value value = frame_.get(declared.length_derive);
    length = value.to_int64().value_or(0);
    if (length <= 0) {
      frame_.fail_at(declared.path, ErrorCode::invalid_package,
                     fmt::format("length ${} is {}, not a positive whole number",
                                 declared.length_derive, show(value)));
    }
  }
  return length == 0 ? fmt::format("array<{}>", element_of(declared))
                     : fmt::format("array<{}, {}u>", element_of(declared), length);
}

std::string PassBindings::declarations() const {
  std::string structs;
  std::string variables;
  for (std::size_t i = 0; i < pass_.bindings.size(); ++i) {
    const package::Binding& binding = pass_.bindings[i];
    if (!binding.fields.empty()) {
      const std::string line = struct_declaration(binding);
      structs += structs.find(line) == std::string::npos ? line : "";
    }
    variables += fmt::format("{}@group(0) @binding({}) var<{}> {}: {};", i == 0 ? "" : "\n", i,
                             address_spaces.at(static_cast<std::size_t>(binding.buffer)),
                             binding.name, type_of(binding));
  }
  return structs + variables;
}

std::uint32_t PassBindings::word_of(const Field& field) const {
  jinja::Value value;
  if (field.value) {
    value = frame_.evaluate(*field.value);
  } else if (const jinja::Value* given = frame_.get("args").as_dict().find(field.name)) {
    value = *given;
  }
  if (value.is_nullish() && field.default_value) {
    value = jinja::Value::from(*field.default_value);
  }
  const auto word = encode(value, field.type);
  if (!word) {
    frame_.fail_at(
        field.path, ErrorCode::invalid_argument,
        fmt::format("uniform \"{}\" is {}, which {} cannot hold{}", field.name, show(value),
                    type_name(field), field.value ? frame_.describe_names(*field.value) : ""));
  }
  return *word;
}

std::vector<Binding> PassBindings::resolve() const {
  std::vector<Binding> bindings;
  bindings.reserve(pass_.bindings.size());
  for (const package::Binding& declared : pass_.bindings) {
    Binding binding = locate(declared);
    if (binding.source == Binding::Source::uniform) {
      binding.words.resize(padded_size(declared.fields));
      std::ranges::transform(declared.fields, binding.words.begin(),
                             [&](const Field& field) { return word_of(field); });
    }
    // A pass with view aliases may be skipped for just this reason.
    if (pass_.view_aliases.empty() &&
        std::ranges::any_of(bindings, [&](const Binding& b) { return conflict(binding, b); })) {
      frame_.fail_at(declared.path, ErrorCode::invalid_package,
                     fmt::format("\"{}\" is written, and bound twice", declared.target));
    }
    bindings.push_back(std::move(binding));
  }
  return bindings;
}

}  // namespace wgk::plan
