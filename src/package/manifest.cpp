#include "package/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "core/names.hpp"
#include "core/storage.hpp"
#include "package/readers.hpp"

namespace wgk::package {
namespace {

bool is_domain(std::string_view text) {
  const std::string_view first = text.substr(0, text.find('.'));
  return is_identifier(first) && !text.ends_with('.') && text.find("..") == std::string::npos &&
         std::ranges::none_of(first, [](char c) { return c >= 'A' && c <= 'Z'; }) &&
         std::ranges::all_of(text, [](char c) { return is_word_character(c) || c == '.'; });
}

void read_identity(const Node& root, Manifest& manifest) {
  manifest.name = root.at("name").identifier();
  manifest.domain = "ai.onnx";
  if (const std::optional<Node> domain = root.find("domain")) {
    manifest.domain = domain->short_text();
    if (!is_domain(manifest.domain)) {
      domain->refuse("a domain is names joined by dots, the first in lower case");
    }
  }
  manifest.id = manifest.domain + "." + manifest.name;
  manifest.description = root.text_of("description");
  if (const std::optional<Node> version = root.find("sinceVersion")) {
    manifest.since_version = static_cast<std::int64_t>(version->whole_number(0));
  }
  if (const std::optional<Node> conformance = root.find("conformance")) {
    std::ignore =
        conformance->choice("conformance", {"internal-lowering", "legacy-default-domain"});
  }
}

TypeVariable read_type_variable(const Node& node) {
  TypeVariable variable{.name = node.name()};
  for (const Node& item : node.nonempty_items()) {
    if (std::ranges::count(variable.allowed, item.dtype()) == 0) {
      variable.allowed.push_back(item.dtype());
    }
  }
  return variable;
}

void read_port_type(const Node& node, const Manifest& manifest, Port& port) {
  const std::optional<Node> type = node.find("dtype");
  if (type && find_named(manifest.type_variables, type->text()) != nullptr) {
    port.type_variable = type->text();
    return;
  }
  port.dtype = type ? parse_dtype(type->text()) : DType::float32;
  if (type && !port.dtype) {
    std::vector<std::string> known = names_of(manifest.type_variables);
    std::ranges::move(dtype_names(), std::back_inserter(known));
    type->refuse(unknown_name("dtype or type variable", type->text(), known));
  }
}

void read_port_storage(const Node& node, const Manifest& manifest, bool is_input, Port& port) {
  if (const std::optional<Node> storage = node.find("storage")) {
    // "int64" spells out what leaving the key out means.
    constexpr std::array<std::optional<DType>, 3> projections{DType::int32, DType::uint32,
                                                              std::nullopt};
    port.storage = projections.at(storage->choice("storage", {"int32", "uint32", "int64"}));
    if (!accepts(manifest, port, DType::int64) && !accepts(manifest, port, DType::uint64)) {
      storage->refuse("only an int64 port has a storage type");
    }
  }
  if (is_input && port.storage) {
    port.narrowing = node.at("narrowing").choice("narrowing", {"checked", "saturating"}) == 0
                         ? Port::Narrowing::checked
                         : Port::Narrowing::saturating;
  } else if (const std::optional<Node> narrowing = node.find("narrowing")) {
    narrowing->refuse("only an int64 input stored as int32 or uint32 is narrowed");
  }
  if (const std::optional<Node> layout = node.find("layout")) {
    port.packed = layout->choice("layout", {"packed"}) == 0;
    if (!is_input || !accepts(manifest, port, DType::uint8)) {
      layout->refuse("only a uint8 input can be packed");
    }
  }
}

Port read_port(const Node& node, const Manifest& manifest, bool is_input) {
  node.allow_keys({"dtype", "optional", "onnx", "description", "shape", "rank", "storage",
                   "narrowing", "layout"});
  Port port{.name = node.name(),
            .optional = node.flag_of("optional", false),
            .onnx = node.text_of("onnx"),
            .description = node.text_of("description")};
  read_port_type(node, manifest, port);
  read_port_storage(node, manifest, is_input, port);
  return port;
}

void read_ports(const Node& root, FormulaReader& formulas, const Visible& visible,
                Manifest& manifest) {
  for (const Node& node : root.at("inputs").members()) {
    manifest.inputs.push_back(read_port(node, manifest, true));
  }
  for (const Node& node : root.at("outputs").members()) {
    Port port = read_port(node, manifest, false);
    if (const std::optional<Node> shape = node.find("shape")) {
      port.shape = formulas.read(*shape, visible);
    }
    const Port* input = find_named(manifest.inputs, port.name);
    if (input != nullptr && std::tie(input->dtype, input->type_variable, input->storage) !=
                                std::tie(port.dtype, port.type_variable, port.storage)) {
      node.refuse("an in-place port must have the dtype and storage of its input");
    }
    manifest.outputs.push_back(std::move(port));
  }
}

Argument read_argument(const Node& node) {
  node.allow_keys({"kind", "required", "oneOf", "onnx", "description"});
  Argument argument{.name = node.name(),
                    .kind = static_cast<Argument::Kind>(
                        node.at("kind").choice("kind", {"u32", "i32", "f32", "bool", "string"})),
                    .required = node.flag_of("required", true),
                    .onnx = node.text_of("onnx"),
                    .description = node.text_of("description")};
  for (const Node& choice : node.items_of("oneOf")) {
    if (argument.kind != Argument::Kind::string) {
      node.refuse("only a string argument has oneOf");
    }
    argument.one_of.push_back(choice.text());
  }
  return argument;
}

Attribute read_attribute(const Node& node) {
  node.allow_keys({"default", "description"});
  Attribute attribute{.name = node.name(), .description = node.text_of("description")};
  if (const std::optional<Node> fallback = node.find("default")) {
    attribute.default_value = fallback->value();
  }
  return attribute;
}

void constrain_attribute(const Node& node, std::vector<Attribute>& attributes) {
  node.allow_keys({"required", "values"});
  const auto attribute = std::ranges::find(attributes, node.key(), &Attribute::name);
  if (attribute == attributes.end()) {
    node.refuse(unknown_name("attribute", node.key(), names_of(attributes)));
  }
  attribute->required = node.flag_of("required", false);
  if (attribute->required && attribute->default_value) {
    node.refuse("a required attribute cannot have a default");
  }
  for (const Node& value : node.nonempty_items_of("values")) {
    attribute->allowed.push_back(value.value());
  }
}

void read_scalars(const Node& root, Manifest& manifest) {
  for (const Node& node : root.members_of("args")) {
    manifest.arguments.push_back(read_argument(node));
  }
  for (const Node& node : root.members_of("attributes")) {
    manifest.attributes.push_back(read_attribute(node));
  }
  for (const Node& node : root.members_of("attributeConstraints")) {
    constrain_attribute(node, manifest.attributes);
  }
  manifest.tunables = read_tunables(root);
}

}  // namespace

bool accepts(const Manifest& manifest, const Port& port, DType dtype) {
  const TypeVariable* variable = find_named(manifest.type_variables, port.type_variable);
  return variable != nullptr ? std::ranges::count(variable->allowed, dtype) != 0
                             : port.dtype == dtype;
}

std::vector<Tunable> read_tunables(const Node& owner) {
  std::vector<Tunable> tunables;
  for (const Node& node : owner.members_of("tunables")) {
    node.allow_keys({"default", "description"});
    const Node fallback = node.at("default");
    if (fallback.is_list() || fallback.is_object() || fallback.value() == Value()) {
      fallback.refuse("a tunable is a number, a string or a boolean");
    }
    tunables.push_back({node.name(), fallback.value(), node.text_of("description")});
  }
  return tunables;
}

Manifest read_manifest(const ManifestFile& source) {
  const Node root(*source.json, source.file);
  if (const std::optional<Node> inputs = root.find("inputs"); inputs && inputs->is_list()) {
    inputs->refuse("a list of ports is from before manifestSpec 2.0; wgk reads 2.0 and 2.1");
  }
  root.allow_keys({"name", "domain", "sinceVersion", "description", "$schema", "onnx",
                   "conformance", "inputs", "outputs", "args", "attributes", "attributeConstraints",
                   "typeConstraints", "tunables", "derive", "when", "requires", "bindings",
                   "variants"});
  Manifest manifest{.file = source.file};
  read_identity(root, manifest);
  for (const Node& node : root.members_of("typeConstraints")) {
    manifest.type_variables.push_back(read_type_variable(node));
  }
  read_scalars(root, manifest);

  FormulaReader formulas(manifest.type_variables);
  Visible visible;
  manifest.derives = formulas.read_derives(root, visible);
  manifest.when = formulas.read_clauses(root, "when", visible);
  read_ports(root, formulas, visible, manifest);

  Reading reading{.manifest = manifest, .formulas = formulas, .visible = visible};
  merge_requirements(root, reading.requirements);
  for (const Node& entry : root.members_of("bindings")) {
    check_handle(entry, manifest);
    reading.handles.emplace(entry.key(), entry);
  }
  manifest.variants = read_variants(root.at("variants"), reading, source.assembled);
  return manifest;
}

Manifest parse_manifest(std::string_view text, std::string_view file) {
  return read_manifest(open_manifest(text, file));
}

}  // namespace wgk::package
