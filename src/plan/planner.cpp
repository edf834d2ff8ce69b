#include "plan/planner.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/names.hpp"
#include "package/limits.hpp"
#include "plan/helpers.hpp"
#include "plan/limits.hpp"
#include "plan/passes.hpp"
#include "plan/ports.hpp"
#include "plan/selection.hpp"

namespace wgk::plan {

/// All that follows from the package and the device alone.
struct Target {
  Target(package::PackagePtr its_package, DeviceInfo its_device)
      : package(std::move(its_package)),
        device(std::move(its_device)),
        scope(device_scope(device)),
        baseline_scope(device_scope(DeviceInfo::baseline())),
        unmet(unmet_requirements(package->manifest(), device)),
        derives_for_shapes(shape_derives(package->manifest())) {}

  package::PackagePtr package;
  DeviceInfo device;
  jinja::Scope scope;
  /// Outputs are inferred against this, so that their shapes are the same on every device.
  jinja::Scope baseline_scope;
  std::vector<std::string> unmet;
  std::vector<const package::Derive*> derives_for_shapes;
};

namespace {

// One request on its way to a plan.
class Planning {
 public:
  Planning(const Target& target, const Request& request)
      : target_(target),
        manifest_(target.package->manifest()),
        request_(request),
        parameters_(check_parameters(manifest_, request)),
        ports_(manifest_, request, parameters_),
        frame_(target.scope, manifest_.file, budget_) {
    if (const std::optional<Error> fault = infer_shapes()) {
      pass_on_refusal();
      throw Error(*fault);
    }
  }

  [[nodiscard]] const std::vector<Port>& ports() const { return ports_.list(); }

  Selection& selection() {
    if (!selection_) {
      publish(frame_);
      frame_.derive(manifest_.derives);
      selection_.emplace(manifest_, target_.unmet, frame_);
    }
    return *selection_;
  }

  double number(const package::Derive& derive) {
    selection();
    const jinja::Value value = frame_.get(derive.name);
    if (!value.is_number()) {
      frame_.fail_at(derive.value.path, ErrorCode::invalid_package,
                     fmt::format("expected a number, got {}", show(value)));
    }
    return value.as_number();
  }

  Plan plan(std::string_view forced) {
    for (const Port& port : ports()) {
      check_fits(target_.device, port.is_input ? "input" : "output", port.name, port.bytes);
    }
    const package::Variant* chosen = selection().choose();
    if (chosen == nullptr) {
      blame_missing_f16();
      throw selection().no_variant();
    }
    if (forced.empty() || forced == chosen->id) {
      return lay_out_variant(*chosen);
    }
    const std::size_t index = find_variant(forced);
    pass_on_refusal();
    if (const std::string objection = selection().objection(index); !objection.empty()) {
      fail(ErrorCode::unsupported, "variant {} does not accept this request: {}", forced,
           objection);
    }
    return lay_out_variant(manifest_.variants[index]);
  }

 private:
  void publish(Frame& frame) const {
    ports_.publish(frame);
    frame.set("attrs", parameters_.attrs);
    frame.set("args", parameters_.args);
    frame.set("tunables", parameters_.tunables);
    frame.set("repeat", jinja::Dict());
  }

  std::optional<Error> infer_shapes() {
    Frame frame(target_.baseline_scope, manifest_.file, budget_);
    publish(frame);
    std::optional<Error> first_failure;
    for (const package::Derive* derive : target_.derives_for_shapes) {
      try {
        frame.derive(*derive);
      } catch (const Error& error) {
        // It may read an output, or lie on a branch that this request does not take.
        first_failure = first_failure.value_or(error);
      }
    }
    const std::optional<Error> fault = ports_.infer_shapes(frame);
    return fault && first_failure ? first_failure : fault;
  }

  Plan lay_out_variant(const package::Variant& variant) {
    return lay_out(*target_.package, variant, target_.device, request_, ports(), frame_);
  }

  // Throws if the variant that the manifest would choose refuses the request in its own words.
  void pass_on_refusal() {
    try {
      if (const package::Variant* chosen = selection().choose()) {
        lay_out_variant(*chosen);
      }
    } catch (const jinja::Raised&) {
      throw;
    } catch (const Error&) {
      // Any other failure is that of a variant which is not going to run.
      return;
    }
  }

  // Packages ask for the feature in `when` as well as in `requires`, so try with it.
  void blame_missing_f16() const {
    DeviceInfo with_f16 = target_.device;
    if (with_f16.features.emplace("shader-f16").second) {
      const Target target(target_.package, std::move(with_f16));
      if (Planning(target, request_).selection().choose() != nullptr) {
        fail(ErrorCode::unsupported,
             "float16 needs the device feature \"shader-f16\", which this device lacks");
      }
    }
  }

  [[nodiscard]] std::size_t find_variant(std::string_view id) const {
    std::vector<std::string> known;
    for (const package::Variant& variant : manifest_.variants) {
      if (variant.id == id) {
        return known.size();
      }
      known.push_back(variant.id);
    }
    throw Error(ErrorCode::invalid_argument, unknown_name("variant", id, known));
  }

  const Target& target_;
  const package::Manifest& manifest_;
  const Request& request_;
  Parameters parameters_;
  BoundPorts ports_;
  jinja::Budget budget_{package::limits::planning_steps};
  Frame frame_;
  std::optional<Selection> selection_;
};

// Runs `step` on the request, and begins any error with the operator's name.
template <class Step>
auto with_planning(const Target& target, const Request& request, Step step) {
  const std::string& name = target.package->manifest().name;
  try {
    Planning planning(target, request);
    return step(planning);
  } catch (const jinja::Raised& refusal) {
    fail(ErrorCode::invalid_argument, "{}: {}", name, refusal.what());
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name, error.what());
  }
}

}  // namespace

Planner::Planner(std::shared_ptr<const package::Package> package, DeviceInfo device)
    : target_(std::make_shared<const Target>(std::move(package), std::move(device))) {}

Plan Planner::plan(const Request& request) const {
  return with_planning(*target_, request,
                       [&](Planning& planning) { return planning.plan(request.variant); });
}

std::vector<Port> Planner::ports(const Request& request) const {
  return with_planning(*target_, request, [](Planning& planning) { return planning.ports(); });
}

std::vector<Verdict> Planner::explain(const Request& request) const {
  return with_planning(*target_, request,
                       [](Planning& planning) { return planning.selection().verdicts(); });
}

std::vector<std::string> Planner::accepting_variants(const Request& request) const {
  return with_planning(*target_, request, [&](Planning& planning) {
    planning.plan({});
    const auto& variants = package().manifest().variants;
    std::vector<std::string> ids;
    for (std::size_t i = 0; i < variants.size(); ++i) {
      if (planning.selection().objection(i).empty()) {
        ids.push_back(variants[i].id);
      }
    }
    return ids;
  });
}

double Planner::derived_number(const Request& request, const package::Derive& derive) const {
  return with_planning(*target_, request,
                       [&](Planning& planning) { return planning.number(derive); });
}

const package::Package& Planner::package() const { return *target_->package; }

const DeviceInfo& Planner::device() const { return target_->device; }

Request chosen(const Chooser& chooser, const package::Package& package, Request request) {
  if (chooser && request.variant.empty()) {
    if (std::optional<Choice> choice = chooser(package, request)) {
      request.variant = std::move(choice->variant);
      request.tunables.merge(choice->tunables);
    }
  }
  return request;
}

}  // namespace wgk::plan
