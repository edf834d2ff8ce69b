#include "package/card.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace wgk::package {
namespace {

using Row = std::vector<std::string>;

std::string code(std::string_view text) { return fmt::format("`{}`", text); }

std::string table_row(const Row& cells) {
  std::string line = "|";
  for (const std::string& cell : cells) {
    line += ' ';
    for (const char c : cell) {
      line += c == '|' ? "\\" : "";
      line += c == '\n' || c == '\r' ? ' ' : c;
    }
    line += " |";
  }
  return line + "\n";
}

template <class Items, class ToRow>
std::string section(std::string_view title, const Row& header, const Items& items, ToRow to_row) {
  if (items.empty()) {
    return "";
  }
  std::string text = fmt::format("\n## {}\n\n{}{}", title, table_row(header),
                                 table_row(Row(header.size(), "---")));
  for (const auto& item : items) {
    text += table_row(to_row(item));
  }
  return text;
}

Row port_row(const Port& port) {
  std::string type = code(port.dtype ? to_string(*port.dtype) : port.type_variable);
  if (port.storage) {
    type += ", stored as " + code(to_string(*port.storage));
  }
  return {code(port.name), type, port.optional ? "optional" : "required", port.description};
}

Row argument_row(const Argument& argument) {
  constexpr std::array kinds{"u32", "i32", "f32", "bool", "string"};
  return {code(argument.name), code(kinds.at(static_cast<std::size_t>(argument.kind))),
          argument.required ? "required" : "optional", argument.description};
}

Row attribute_row(const Attribute& attribute) {
  const std::string_view presence = attribute.required ? "required" : "none";
  return {
      code(attribute.name),
      attribute.default_value ? code(to_string(*attribute.default_value)) : std::string(presence),
      attribute.allowed.empty() ? "any" : code(to_string(Value(attribute.allowed))),
      attribute.description};
}

Row type_row(const TypeVariable& variable) {
  Row names;
  for (const DType dtype : variable.allowed) {
    names.push_back(code(to_string(dtype)));
  }
  return {code(variable.name), fmt::to_string(fmt::join(names, ", "))};
}

Row tunable_row(const Tunable& tunable) {
  return {code(tunable.name), code(to_string(tunable.default_value)), tunable.description};
}

Row variant_row(const Variant& variant) {
  return {code(variant.id), fmt::to_string(fmt::join(variant.requirements.features, ", ")),
          variant.description};
}

}  // namespace

std::string write_card(const Manifest& manifest, std::string_view license) {
  std::string hub_license(license);
  std::ranges::transform(hub_license, hub_license.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  std::string card = fmt::format(
      "---\nlibrary_name: kernels\nlicense: {:?}\ntags:\n- kernel\n- webgpu\n- wgsl\n---\n\n# {}\n",
      hub_license, manifest.id);
  if (!manifest.description.empty()) {
    card += "\n" + manifest.description + "\n";
  }
  const Row port_header{"Name", "Type", "Presence", "Description"};
  card += section("Inputs", port_header, manifest.inputs, port_row);
  card += section("Outputs", port_header, manifest.outputs, port_row);
  card += section("Arguments", port_header, manifest.arguments, argument_row);
  card += section("Attributes", {"Name", "Default", "Values", "Description"}, manifest.attributes,
                  attribute_row);
  card += section("Types", {"Variable", "Types"}, manifest.type_variables, type_row);
  card += section("Tunables", {"Name", "Default", "Description"}, manifest.tunables, tunable_row);
  card += section("Variants, in the order of selection", {"Id", "Needs", "Description"},
                  manifest.variants, variant_row);
  return card +
         "\n## Format\n\nWritten by `wgk pack` in Hugging Face's WebGPU kernel package format, "
         "manifestSpec 2.1.\nThe manifest, templates and cases are in `build/webgpu/`.\n";
}

}  // namespace wgk::package
