#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "package/catalog.hpp"
#include "plan/planner.hpp"

namespace wgk::graph {

using package::PackagePtr;

/// The packages that one model runs on. Any thread may use it.
class Packages {
 public:
  explicit Packages(std::vector<PackagePtr> stand_ins = {});

  /// The user's package for an operator, or null.
  [[nodiscard]] PackagePtr stand_in(std::string_view domain, std::string_view name) const;
  [[nodiscard]] const package::Catalog& builtin() const { return catalog_; }
  /// The stand-in if there is one. Throws if there is neither.
  [[nodiscard]] PackagePtr get(std::string_view domain, std::string_view name) const;

  /// A request's ports, as the manifest infers them.
  [[nodiscard]] std::vector<plan::Port> ports(const PackagePtr& package,
                                              const plan::Request& request) const;

 private:
  package::Catalog catalog_;
  std::vector<PackagePtr> stand_ins_;
  mutable std::mutex mutex_;
  mutable std::map<PackagePtr, plan::Planner> planners_;
};

/// Whether the package says that it is one step of an elementwise expression.
bool is_elementwise(const package::Package& package);
/// Throws `unsupported` unless the port takes the type.
void check_type(const package::Manifest& manifest, const package::Port& port, DType dtype);

}  // namespace wgk::graph
