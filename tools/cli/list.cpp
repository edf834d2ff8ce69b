#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "core/json.hpp"

namespace wgk::cli {
namespace {

using package::Manifest;
using Rows = std::vector<std::vector<std::string>>;

std::vector<std::string> types_of(const Manifest& manifest, const package::Port& port) {
  const auto* variable = package::find_named(manifest.type_variables, port.type_variable);
  std::vector<std::string> names;
  for (const DType dtype :
       variable != nullptr ? variable->allowed : std::vector{port.dtype.value_or(DType::float32)}) {
    names.emplace_back(to_string(dtype));
  }
  return names;
}

Value ports_value(const Manifest& manifest, const std::vector<package::Port>& ports) {
  Value::Record record;
  for (const package::Port& port : ports) {
    record.emplace_back(
        port.name, Value::Record{{"types", types_of(manifest, port)}, {"optional", port.optional}});
  }
  return record;
}

Value to_record(const Manifest& manifest) {
  Value::Record attributes;
  for (const package::Attribute& attribute : manifest.attributes) {
    attributes.emplace_back(attribute.name, attribute.default_value.value_or(Value()));
  }
  Value::Record tunables;
  for (const package::Tunable& tunable : manifest.tunables) {
    tunables.emplace_back(tunable.name, tunable.default_value);
  }
  Value::List variants;
  for (const package::Variant& variant : manifest.variants) {
    variants.emplace_back(variant.id);
  }
  return Value::Record{{"name", manifest.name},
                       {"id", manifest.id},
                       {"description", manifest.description},
                       {"inputs", ports_value(manifest, manifest.inputs)},
                       {"outputs", ports_value(manifest, manifest.outputs)},
                       {"attributes", attributes},
                       {"arguments", package::names_of(manifest.arguments)},
                       {"tunables", tunables},
                       {"variants", variants}};
}

void print_section(std::string_view title, const Rows& rows) {
  if (!rows.empty()) {
    fmt::print("\n{}:\n", title);
    print_table(rows, "  ");
  }
}

Rows port_rows(const Manifest& manifest, const std::vector<package::Port>& ports) {
  Rows rows;
  for (const package::Port& port : ports) {
    rows.push_back({port.name + (port.optional ? " (optional)" : ""),
                    fmt::format("{}", fmt::join(types_of(manifest, port), ", ")),
                    port.description});
  }
  return rows;
}

void print_operator(const Manifest& manifest) {
  fmt::print("{}\n{}\n", manifest.id, manifest.description);
  print_section("Inputs", port_rows(manifest, manifest.inputs));
  print_section("Outputs", port_rows(manifest, manifest.outputs));
  Rows rows;
  for (const package::Argument& argument : manifest.arguments) {
    rows.push_back(
        {argument.name + (argument.required ? "" : " (optional)"), argument.description});
  }
  print_section("Arguments", std::exchange(rows, {}));
  for (const package::Attribute& attribute : manifest.attributes) {
    const std::string unset = attribute.required ? "(required)" : "(optional)";
    rows.push_back({attribute.name,
                    attribute.default_value ? "= " + to_string(*attribute.default_value) : unset,
                    attribute.description});
  }
  print_section("Attributes", std::exchange(rows, {}));
  for (const package::Tunable& tunable : manifest.tunables) {
    rows.push_back({tunable.name, "= " + to_string(tunable.default_value), tunable.description});
  }
  print_section("Tunables", std::exchange(rows, {}));
  for (const package::Variant& variant : manifest.variants) {
    rows.push_back({variant.id, variant.description});
  }
  print_section("Variants, highest priority first", rows);
}

std::vector<std::string> summary(const Manifest& manifest) {
  return {manifest.name,
          fmt::format("{} -> {}", fmt::join(package::names_of(manifest.inputs), ", "),
                      fmt::join(package::names_of(manifest.outputs), ", ")),
          manifest.inputs.empty()
              ? ""
              : fmt::format("{}", fmt::join(types_of(manifest, manifest.inputs.front()), " "))};
}

}  // namespace

Status list_command(const Options& options) {
  if (!options.op.empty()) {
    const package::PackagePtr package = open_package(options, options.op);
    if (options.json) {
      print_json(to_record(package->manifest()));
    } else {
      print_operator(package->manifest());
    }
    return Status::success;
  }
  Value::List records;
  Rows rows;
  for (const package::PackagePtr& package : open_packages(options, {})) {
    records.push_back(to_record(package->manifest()));
    rows.push_back(summary(package->manifest()));
  }
  if (options.json) {
    print_json(records);
  } else {
    print_table(rows);
  }
  return Status::success;
}

}  // namespace wgk::cli
