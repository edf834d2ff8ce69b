#include "plan/passes.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "package/limits.hpp"
#include "plan/bindings.hpp"
#include "plan/extensions.hpp"
#include "plan/limits.hpp"
#include "plan/parameters.hpp"

namespace wgk::plan {
namespace {

using Form = package::Dispatch::Form;

constexpr std::size_t declared_bytes_per_step = 4;

struct Occurrence {
  const package::Pass* pass;
  jinja::Value repeat;
};

// Repeat groups are unrolled before anything is rendered, so too many passes cost little to refuse.
class Unroller {
 public:
  explicit Unroller(Frame& frame) : frame_(frame) {}

  void add(const std::vector<package::Step>& steps, const jinja::Value& repeat) {
    for (const package::Step& step : steps) {
      if (const auto* group = std::get_if<package::Repeat>(&step.content)) {
        add_group(*group, repeat);
      } else {
        occurrences_.push_back({&std::get<package::Pass>(step.content), repeat});
      }
      // Groups count too, or nested ones with no pass inside would be free.
      if (occurrences_.size() > package::limits::planned_passes ||
          ++steps_ > package::limits::planned_passes * package::limits::repeat_depth) {
        fail(ErrorCode::limit_exceeded, "this call unrolls to more than the limit of {} passes",
             package::limits::planned_passes);
      }
    }
  }

  [[nodiscard]] const std::vector<Occurrence>& occurrences() const { return occurrences_; }

 private:
  void add_group(const package::Repeat& group, const jinja::Value& outer) {
    frame_.set("repeat", outer);
    const std::int64_t count = frame_.evaluate_count(group.count);
    if (std::cmp_greater(count, package::limits::repeat_count)) {
      frame_.fail_at(
          group.count.path, ErrorCode::limit_exceeded,
          fmt::format("{} repeats are over the limit of {}", count, package::limits::repeat_count));
    }
    jinja::Dict repeat = outer.as_dict();
    repeat.set(group.index + "_count", count);
    repeat.set("count", count);
    for (std::int64_t i = 0; i < count; ++i) {
      repeat.set(group.index, i);
      repeat.set("index", i);
      add(group.steps, repeat);
    }
  }

  Frame& frame_;
  std::vector<Occurrence> occurrences_;
  std::size_t steps_ = 0;
};

std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return a / b + (a % b == 0 ? 0 : 1); }

std::array<std::int64_t, 3> count_workgroups(const package::Dispatch& dispatch, Frame& frame) {
  std::array<std::int64_t, 3> values{1, 1, 1};
  for (std::size_t i = 0; i < dispatch.values.size(); ++i) {
    values.at(i) = frame.evaluate_count(dispatch.values[i]);
  }
  if (dispatch.form == Form::xyz) {
    return values;
  }
  if (values[1] == 0) {
    frame.fail_at(dispatch.values[1].path, ErrorCode::invalid_package, "the workgroup size is 0");
  }
  const std::int64_t count = ceil_div(values[0], values[1]);
  return {std::min(count, dispatch_fold_width), ceil_div(count, dispatch_fold_width), 1};
}

bool writes_nothing(const std::vector<Port>& ports) {
  const auto has_elements = [](const Port& port) {
    return port.is_output && element_count(port.type.shape) != 0;
  };
  return std::ranges::any_of(ports, &Port::is_output) && std::ranges::none_of(ports, has_elements);
}

class PassLayout {
 public:
  PassLayout(const package::Package& package, const package::Variant& variant,
             const DeviceInfo& device, std::vector<Port> ports)
      : package_(package),
        variant_(variant),
        device_(device),
        plan_{.variant = variant.id, .ports = std::move(ports)},
        runs_(!writes_nothing(plan_.ports)) {}

  // A pass that does not run is rendered all the same, because its template may refuse the call.
  void add_pass(const package::Pass& declared, Frame& frame) {
    const PassBindings bindings(declared, variant_, plan_.ports, frame);
    const std::string declarations = bindings.declarations();
    frame.spend(declared.path, declarations.size() / declared_bytes_per_step);
    frame.set("env", jinja::Dict{{"wgsl", jinja::Dict{{"resourceDeclarations", declarations}}},
                                 {"device", frame.get("device")}});
    Pass pass{.name = declared.name,
              .shader = declared.shader,
              .wgsl = frame.render(package_.shader(declared.shader)),
              .submit_after = declared.submit_after,
              .view_aliases = declared.view_aliases};
    if (!runs_) {
      return;
    }
    const auto workgroups = count_workgroups(declared.dispatch, frame);
    if (std::ranges::count(workgroups, 0) != 0) {
      return;
    }
    set_workgroups(pass, workgroups);
    pass.bindings = bindings.resolve();
    plan_.passes.push_back(std::move(pass));
  }

  Plan finish(Frame& frame) && {
    for (Pass& pass : plan_.passes) {
      enable_features(pass);
    }
    if (!plan_.passes.empty()) {
      add_scratch(frame);
    }
    return std::move(plan_);
  }

 private:
  void enable_features(Pass& pass) const {
    for (const std::string_view feature : enable_extensions(pass.wgsl)) {
      if (!device_.features.contains(feature)) {
        fail(ErrorCode::unsupported, "variant {} needs the device feature \"{}\" for {}",
             variant_.id, feature, pass.shader);
      }
    }
  }

  void set_workgroups(Pass& pass, const std::array<std::int64_t, 3>& counts) const {
    const auto limit = std::min<std::uint64_t>(
        limit_of(device_, "maxComputeWorkgroupsPerDimension"), dispatch_fold_width);
    if (std::cmp_greater(std::ranges::max(counts), limit)) {
      fail(ErrorCode::limit_exceeded,
           "pass {} of variant {} needs {} x {} x {} workgroups, over the device's "
           "maxComputeWorkgroupsPerDimension of {}",
           pass.name, variant_.id, counts[0], counts[1], counts[2], limit);
    }
    std::ranges::transform(counts, pass.workgroups.begin(),
                           [](std::int64_t count) { return static_cast<std::uint32_t>(count); });
  }

  void add_scratch(Frame& frame) {
    for (const package::Intermediate& intermediate : variant_.intermediates) {
      const std::uint64_t bytes =
          Layout{intermediate.dtype}.buffer_bytes(frame.evaluate_shape(intermediate.shape));
      check_fits(device_, "scratch", intermediate.id, bytes);
      plan_.scratch.push_back({intermediate.id, bytes, intermediate.zero_init});
    }
  }

  const package::Package& package_;
  const package::Variant& variant_;
  const DeviceInfo& device_;
  Plan plan_;
  bool runs_;
};

}  // namespace

Plan lay_out(const package::Package& package, const package::Variant& variant,
             const DeviceInfo& device, const Request& request, std::vector<Port> ports,
             Frame& frame) {
  Frame variant_frame(&frame);
  variant_frame.set("tunables", variant_tunables(variant, frame.get("tunables"), request.tunables));
  variant_frame.derive(variant.derives);

  Frame steps_frame(&variant_frame);
  const jinja::Value dtypes = frame.get("dtypes");
  for (const auto& [name, element] : dtypes.as_dict()) {
    steps_frame.set(name, element);
  }
  Unroller unroller(steps_frame);
  unroller.add(variant.steps, frame.get("repeat"));

  PassLayout layout(package, variant, device, std::move(ports));
  for (const auto& [pass, repeat] : unroller.occurrences()) {
    Frame pass_frame(&steps_frame);
    pass_frame.set("repeat", repeat);
    pass_frame.derive(pass->derives);
    layout.add_pass(*pass, pass_frame);
  }
  return std::move(layout).finish(variant_frame);
}

}  // namespace wgk::plan
