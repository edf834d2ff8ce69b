#include "fuzz/target.hpp"
#include "package/family.hpp"
#include "package/metadata.hpp"
#include "package/pack.hpp"
#include "plan/planner.hpp"

namespace wgk::fuzz {
namespace {

constexpr const char* shader = "{{ env.wgsl.resourceDeclarations }}{{ derive }}{{ repeat }}";

package::PackagePtr load(const std::string& json) {
  if (json.find("familyFormat") == std::string::npos) {
    return package::load_files({{"manifest.json", json}, {"a.wgsl", shader}});
  }
  const package::Family family(
      package::memory_tree({{"f/family.json", json}, {"f/a.wgsl", shader}}), "f");
  return family.assemble(family.operators().front(), package::ExtraTypes::include);
}

plan::Request request_for(const package::Manifest& manifest) {
  plan::Request request;
  for (const package::Port& port : manifest.inputs) {
    const auto* variable = package::find_named(manifest.type_variables, port.type_variable);
    request.inputs[port.name] = {variable != nullptr ? variable->allowed.front() : *port.dtype,
                                 {2, 3}};
  }
  for (const package::Argument& argument : manifest.arguments) {
    request.arguments[argument.name] = 1;
  }
  return request;
}

}  // namespace

// The input is a metadata.json, a family.json or a manifest.json.
void consume(std::string_view input) {
  if (input.find("manifestSpec") != std::string::npos) {
    package::parse_metadata(input, "metadata.json").check_file("manifest.json", input, "input");
    return;
  }
  const package::PackagePtr package = load(std::string(input));
  const plan::Planner planner(package, DeviceInfo::baseline());
  const plan::Request request = request_for(package->manifest());
  std::ignore = planner.explain(request);
  std::ignore = planner.plan(request);
  package::packed_files(*package, {});
}

}  // namespace wgk::fuzz
