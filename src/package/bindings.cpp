#include <fmt/format.h>

#include <algorithm>

#include "core/names.hpp"
#include "package/readers.hpp"

namespace wgk::package {
namespace {

bool is_port(const Manifest& manifest, std::string_view name) {
  return find_named(manifest.inputs, name) != nullptr ||
         find_named(manifest.outputs, name) != nullptr;
}

bool is_intermediate(const Variant& variant, std::string_view name) {
  return std::ranges::count(variant.intermediates, name, &Intermediate::id) != 0;
}

std::vector<std::string> port_names(const Manifest& manifest) {
  std::vector<std::string> names = names_of(manifest.inputs);
  std::ranges::move(names_of(manifest.outputs), std::back_inserter(names));
  return names;
}

std::vector<std::string> with_intermediates(std::vector<std::string> names,
                                            const Variant& variant) {
  for (const Intermediate& intermediate : variant.intermediates) {
    names.push_back(intermediate.id);
  }
  return names;
}

void check_entry(const Node& entry) {
  entry.allow_keys(
      {"name", "scratch", "arg", "buffer", "elementType", "length", "structName", "struct"});
  if (entry.find("scratch") && (entry.find("arg") || entry.find("struct"))) {
    entry.refuse("a binding with scratch has neither arg nor struct");
  }
}

// A handle is the key of its entry; an inline entry has none.
std::string variable_name(const Node& entry) {
  if (const std::optional<Node> name = entry.find("name")) {
    return name->identifier();
  }
  if (!entry.key().empty()) {
    return entry.name();
  }
  for (const std::string_view key : {"arg", "scratch"}) {
    if (const std::optional<Node> name = entry.find(key)) {
      return name->identifier();
    }
  }
  entry.refuse("a binding needs a name, an arg or a scratch");
}

void bind_port(const Manifest& manifest, const std::string& port, Binding& binding) {
  binding.source = Binding::Source::port;
  binding.target = port;
  binding.buffer = find_named(manifest.outputs, port) != nullptr
                       ? Binding::Buffer::storage
                       : Binding::Buffer::read_only_storage;
}

void bind_intermediate(const std::string& id, Binding& binding) {
  binding.source = Binding::Source::intermediate;
  binding.target = id;
  binding.buffer = Binding::Buffer::storage;
}

void read_target(const Node& entry, const Manifest& manifest, const Variant& variant,
                 Binding& binding) {
  if (const std::optional<Node> scratch = entry.find("scratch")) {
    if (!is_intermediate(variant, scratch->text())) {
      scratch->refuse(fmt::format(
          "in variant {}: {}", variant.id,
          unknown_name("intermediate", scratch->text(), with_intermediates({}, variant))));
    }
    bind_intermediate(scratch->text(), binding);
  } else if (const std::optional<Node> arg = entry.find("arg")) {
    if (!is_port(manifest, arg->text())) {
      arg->refuse(unknown_name("port", arg->text(), port_names(manifest)));
    }
    bind_port(manifest, arg->text(), binding);
  } else if (is_intermediate(variant, binding.name)) {
    bind_intermediate(binding.name, binding);
  } else if (is_port(manifest, binding.name)) {
    bind_port(manifest, binding.name, binding);
  } else {
    entry.refuse(fmt::format("in variant {}: {}", variant.id,
                             unknown_name("port or intermediate", binding.name,
                                          with_intermediates(port_names(manifest), variant))));
  }
}

void read_array_type(const Node& entry, const FormulaReader& formulas, const Visible& visible,
                     Binding& binding) {
  if (const std::optional<Node> type = entry.find("elementType")) {
    binding.element_type = type->short_text();
    if (binding.element_type.empty()) {
      type->refuse("expected a WGSL type or $name");
    }
    if (binding.element_type.starts_with('$')) {
      formulas.check_reference(*type, visible);
    }
  }
  if (const std::optional<Node> length = entry.find("length")) {
    if (length->is_string() && length->text().starts_with('$')) {
      formulas.check_reference(*length, visible);
      binding.length_derive = length->text().substr(1);
    } else {
      binding.length = length->whole_number(1);
    }
  }
}

Field read_field(const Node& node, FormulaReader& formulas, const Visible& visible) {
  node.allow_keys({"name", "type", "value", "default", "required", "internal"});
  Field field{
      .name = node.at("name").identifier(),
      .type = static_cast<Field::Type>(node.at("type").choice("type", {"u32", "i32", "f32"})),
      .path = node.path()};
  formulas.charge(node, sizeof(Field) + field.name.size());
  if (const std::optional<Node> value = node.find("value")) {
    field.value = formulas.read(*value, visible);
  }
  if (const std::optional<Node> fallback = node.find("default")) {
    if (fallback->is_list() || fallback->is_object()) {
      fallback->refuse("a field's default is one number");
    }
    field.default_value = fallback->is_string() ? fallback->short_text() : fallback->value();
  }
  return field;
}

void read_struct(const Node& entry, FormulaReader& formulas, const Visible& visible,
                 Binding& binding) {
  binding.source = Binding::Source::fields;
  binding.buffer = Binding::Buffer::uniform;
  if (const std::optional<Node> name = entry.find("structName")) {
    binding.struct_name = name->identifier();
  }
  std::set<std::string> seen;
  for (const Node& node : entry.at("struct").nonempty_items()) {
    const Field& field = binding.fields.emplace_back(read_field(node, formulas, visible));
    if (!seen.insert(field.name).second) {
      node.refuse(fmt::format("the field \"{}\" is repeated", field.name));
    }
  }
}

Binding read_entry(const Node& entry, Reading& reading, const Variant& variant,
                   const Visible& visible) {
  check_entry(entry);
  Binding binding{.name = variable_name(entry), .path = entry.path()};
  if (entry.find("struct")) {
    read_struct(entry, reading.formulas, visible, binding);
  } else {
    read_target(entry, reading.manifest, variant, binding);
    read_array_type(entry, reading.formulas, visible, binding);
  }
  if (const std::optional<Node> buffer = entry.find("buffer")) {
    binding.buffer = static_cast<Binding::Buffer>(
        buffer->choice("buffer", {"read-only-storage", "storage", "uniform"}));
    if (binding.source == Binding::Source::fields && binding.buffer != Binding::Buffer::uniform) {
      buffer->refuse("a binding with a struct is uniform");
    }
  }
  return binding;
}

}  // namespace

void check_handle(const Node& entry, const Manifest& manifest) {
  check_entry(entry);
  if (entry.find("struct") || entry.find("arg")) {
    return;
  }
  const bool has_scratch = entry.find("scratch").has_value();
  const std::string name = variable_name(entry);
  if ((has_scratch || !is_port(manifest, name)) &&
      !(entry.find("elementType") && (has_scratch || entry.find("buffer")))) {
    entry.refuse(fmt::format(
        "\"{}\" is not a port, and a top-level binding of an intermediate needs elementType, and "
        "either buffer or scratch",
        name));
  }
}

Binding read_binding(const Node& item, Reading& reading, const Variant& variant,
                     const Visible& visible) {
  // Resolving a name searches these lists.
  const std::size_t searched = reading.manifest.inputs.size() + reading.manifest.outputs.size() +
                               variant.intermediates.size();
  reading.formulas.charge(item, (2 * sizeof(Binding)) + searched);
  if (!item.is_string()) {
    return read_entry(item, reading, variant, visible);
  }
  if (const auto handle = reading.handles.find(item.text()); handle != reading.handles.end()) {
    return read_entry(handle->second, reading, variant, visible);
  }
  Binding binding{.name = item.text(), .path = item.path()};
  if (is_port(reading.manifest, binding.name)) {
    bind_port(reading.manifest, binding.name, binding);
  } else if (is_intermediate(variant, binding.name)) {
    bind_intermediate(binding.name, binding);
  } else {
    std::vector<std::string> known = with_intermediates(port_names(reading.manifest), variant);
    for (const auto& handle : reading.handles) {
      known.push_back(handle.first);
    }
    item.refuse(unknown_name("binding", binding.name, known));
  }
  return binding;
}

}  // namespace wgk::package
