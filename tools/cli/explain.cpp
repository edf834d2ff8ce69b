#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "cli/typed_call.hpp"
#include "core/json.hpp"

namespace wgk::cli {
namespace {

struct Explanation {
  std::string op;
  DeviceInfo device;
  std::string chosen_by;  ///< "package", "profile" or "option"
  Values tunables;
  plan::Plan plan;
  std::vector<plan::Verdict> verdicts;
};

std::string direction(const plan::Port& port) {
  if (port.is_input) {
    return port.is_output ? "in-place" : "input";
  }
  return "output";
}

std::vector<std::string> binding_names(const plan::Pass& pass) {
  return package::names_of(pass.bindings);
}

Value to_record(const Explanation& it, bool with_wgsl) {
  Value::List ports;
  for (const plan::Port& port : it.plan.ports) {
    ports.emplace_back(Value::Record{{"name", port.name},
                                     {"direction", direction(port)},
                                     {"dtype", std::string(to_string(port.type.dtype))},
                                     {"shape", port.type.shape},
                                     {"bytes", port.bytes}});
  }
  Value::List passes;
  for (const plan::Pass& pass : it.plan.passes) {
    Value::Record record{{"name", pass.name},
                         {"shader", pass.shader},
                         {"workgroups", Shape(pass.workgroups.begin(), pass.workgroups.end())},
                         {"bindings", binding_names(pass)}};
    if (with_wgsl) {
      record.emplace_back("wgsl", pass.wgsl);
    }
    passes.emplace_back(std::move(record));
  }
  Value::List scratch;
  for (const plan::Scratch& buffer : it.plan.scratch) {
    scratch.emplace_back(
        Value::Record{{"id", buffer.id}, {"bytes", buffer.bytes}, {"zeroInit", buffer.zero_init}});
  }
  Value::List variants;
  for (const plan::Verdict& verdict : it.verdicts) {
    variants.emplace_back(Value::Record{{"id", verdict.variant},
                                        {"status", std::string(status_name(verdict.status))},
                                        {"reason", verdict.reason}});
  }
  return Value::Record{{"operator", it.op},
                       {"device", it.device.name},
                       {"variant", it.plan.variant},
                       {"chosenBy", it.chosen_by},
                       {"tunables", Value::Record(it.tunables.begin(), it.tunables.end())},
                       {"ports", ports},
                       {"passes", passes},
                       {"scratch", scratch},
                       {"variants", variants}};
}

void print_titled(std::string_view title, const std::vector<std::vector<std::string>>& rows) {
  fmt::print("\n{}:{}\n", title, rows.empty() ? " none" : "");
  print_table(rows, "  ");
}

void print_text(const Explanation& it, const Options& options) {
  fmt::print("{} on {}\nVariant: {}", it.op, device_title(it.device), it.plan.variant);
  if (it.chosen_by == "profile") {
    fmt::print(", from the profile {}", options.profile);
  } else if (it.chosen_by == "option") {
    fmt::print(", forced by --variant");
  } else if (!options.profile.empty()) {
    fmt::print(", the package's choice; the profile {} changes nothing", options.profile);
  }
  fmt::print("\n");
  for (const auto& [name, value] : it.tunables) {
    fmt::print("Tunable: {}={}\n", name, to_string(value));
  }
  std::vector<std::vector<std::string>> rows;
  rows.reserve(it.plan.ports.size());
  for (const plan::Port& port : it.plan.ports) {
    rows.push_back({port.name, direction(port), std::string(to_string(port.type.dtype)),
                    to_string(port.type.shape), bytes_text(port.bytes)});
  }
  print_titled("Tensors", std::exchange(rows, {}));
  for (const plan::Pass& pass : it.plan.passes) {
    rows.push_back({pass.name, pass.shader,
                    fmt::format("{} workgroups", fmt::join(pass.workgroups, "x")),
                    fmt::format("binds {}", fmt::join(binding_names(pass), ", "))});
  }
  print_titled("Passes", std::exchange(rows, {}));
  for (const plan::Scratch& buffer : it.plan.scratch) {
    rows.push_back({buffer.id, bytes_text(buffer.bytes), buffer.zero_init ? "cleared" : ""});
  }
  print_titled("Scratch", std::exchange(rows, {}));
  for (const plan::Verdict& verdict : it.verdicts) {
    rows.push_back({verdict.variant, std::string(status_name(verdict.status)), verdict.reason});
  }
  print_titled("Variants, highest priority first", rows);
  if (options.wgsl) {
    for (const plan::Pass& pass : it.plan.passes) {
      fmt::print("\n// Pass {}, from {}\n{}\n", pass.name, pass.shader, pass.wgsl);
    }
  }
}

}  // namespace

Status explain_command(const Options& options) {
  const package::PackagePtr package = open_package(options, options.op);
  plan::Request request = parse_request(package, options);
  const plan::Planner planner(package, describe_device(options));
  std::string chosen_by = options.variant.empty() ? "package" : "option";
  if (apply_profile(options, planner, request)) {
    chosen_by = "profile";
  }
  const Explanation explanation{package->id(),    planner.device(),      chosen_by,
                                request.tunables, planner.plan(request), planner.explain(request)};
  if (options.json) {
    print_json(to_record(explanation, options.wgsl));
  } else {
    print_text(explanation, options);
  }
  return Status::success;
}

}  // namespace wgk::cli
