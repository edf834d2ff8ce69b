#include "graph/packages.hpp"

#include "core/fail.hpp"
#include "graph/graph.hpp"

namespace wgk::graph {
namespace {

// Assembling a package takes a millisecond, which a second model need not spend again.
const package::Catalog& shared_catalog() {
  static const package::Catalog catalog = package::Catalog::builtin();
  return catalog;
}

}  // namespace

Packages::Packages(std::vector<PackagePtr> stand_ins)
    : catalog_(shared_catalog()), stand_ins_(std::move(stand_ins)) {}

PackagePtr Packages::stand_in(std::string_view domain, std::string_view name) const {
  for (const PackagePtr& package : stand_ins_) {
    if (package->manifest().domain == domain && package->manifest().name == name) {
      return package;
    }
  }
  return nullptr;
}

PackagePtr Packages::get(std::string_view domain, std::string_view name) const {
  PackagePtr package = stand_in(domain, name);
  package = package ? package : catalog_.find(domain, name);
  if (!package) {
    fail(ErrorCode::unsupported, "there is no package {}.{}", domain, name);
  }
  return package;
}

std::vector<plan::Port> Packages::ports(const PackagePtr& package,
                                        const plan::Request& request) const {
  const std::scoped_lock lock(mutex_);
  auto planner = planners_.find(package);
  if (planner == planners_.end()) {
    planner = planners_.try_emplace(package, package, DeviceInfo::baseline()).first;
  }
  return planner->second.ports(request);
}

bool is_elementwise(const package::Package& package) {
  return package::find_named(package.manifest().derives, "elementwise") != nullptr;
}

void check_type(const package::Manifest& manifest, const package::Port& port, DType dtype) {
  if (dtype == float64 || !package::accepts(manifest, port, dtype)) {
    fail(ErrorCode::unsupported, "{} does not take {} as \"{}\"", manifest.name, type_name(dtype),
         port.name);
  }
}

}  // namespace wgk::graph
