#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "package/package.hpp"
#include "plan/plan.hpp"
#include "wgk/device_info.hpp"

namespace wgk::plan {

/// What selection made of one variant.
struct Verdict {
  enum class Status { chosen, eligible, demoted, rejected };

  std::string variant;
  double priority = 0;
  Status status = Status::rejected;
  /// Why it is demoted or rejected: "`width <= 256` is false, with width = 4096".
  std::string reason;
};

std::string_view status_name(Verdict::Status status);

/// A variant and tunables for one request. The call's own tunables override these.
struct Choice {
  std::string variant;
  Values tunables;
};
using Chooser = std::function<std::optional<Choice>(const package::Package&, const Request&)>;
/// With the choice of the chooser, if there is one and the request forces no variant.
Request chosen(const Chooser& chooser, const package::Package& package, Request request);

struct Target;

/// Turns requests into plans, for one package on one device. It keeps nothing between requests.
/// Every failure is a `wgk::Error` whose message begins with the operator's name.
class Planner {
 public:
  Planner(std::shared_ptr<const package::Package> package, DeviceInfo device);

  [[nodiscard]] Plan plan(const Request& request) const;

  /// Output inference alone: `Plan::ports`, without choosing a variant or applying buffer limits.
  [[nodiscard]] std::vector<Port> ports(const Request& request) const;

  /// A verdict on every variant, highest priority first. None is chosen if none accepts.
  /// It renders nothing, so a package's own refusal comes only from `plan`.
  [[nodiscard]] std::vector<Verdict> explain(const Request& request) const;

  /// The variants that `Request::variant` may name for this request, highest priority first.
  /// It includes demoted and superseded ones, and throws if `plan` would without forcing.
  [[nodiscard]] std::vector<std::string> accepting_variants(const Request& request) const;

  /// The value of one of the manifest's top-level derives, which must be a number.
  [[nodiscard]] double derived_number(const Request& request, const package::Derive& derive) const;

  [[nodiscard]] const package::Package& package() const;
  [[nodiscard]] const DeviceInfo& device() const;

 private:
  std::shared_ptr<const Target> target_;
};

}  // namespace wgk::plan
