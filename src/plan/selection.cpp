#include "plan/selection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/device_json.hpp"
#include "plan/limits.hpp"

namespace wgk::plan {
namespace {

using Status = Verdict::Status;

std::string unmet_limit(const DeviceInfo& device, std::string_view name, std::uint64_t needed) {
  if (limit_of(device, name) >= needed) {
    return {};
  }
  return fmt::format("needs {} of {}, and the device has {}", name, needed, limit_of(device, name));
}

}  // namespace

std::string_view status_name(Verdict::Status status) {
  constexpr std::array<std::string_view, 4> names{"chosen", "eligible", "demoted", "rejected"};
  return names.at(static_cast<std::size_t>(status));
}

std::string unmet_requirement(const package::Requirements& requirements, const DeviceInfo& device) {
  for (const std::string& feature : requirements.features) {
    if (!device.features.contains(feature)) {
      return fmt::format("needs the device feature \"{}\"", feature);
    }
  }
  for (const auto& [name, minimum] : requirements.limits) {
    if (std::string reason = unmet_limit(device, name, minimum); !reason.empty()) {
      return reason;
    }
  }
  if (device.subgroup_min_size < requirements.subgroup_min_size) {
    return fmt::format("needs a subgroupMinSize of {}, and the device has {}",
                       requirements.subgroup_min_size, device.subgroup_min_size);
  }
  // These patterns bind only an adapter that reports its matrices.
  const auto is_wanted = [&](const SubgroupMatrixConfig& config) {
    const Value::Record offered = matrix_config_value(config);
    return std::ranges::any_of(requirements.subgroup_matrix_configs,
                               [&](const Value::Record& pattern) {
                                 return std::ranges::all_of(pattern, [&](const auto& member) {
                                   return std::ranges::count(offered, member) != 0;
                                 });
                               });
  };
  if (!requirements.subgroup_matrix_configs.empty() && !device.subgroup_matrix_configs.empty() &&
      std::ranges::none_of(device.subgroup_matrix_configs, is_wanted)) {
    return "needs subgroup matrices of a size or type that the device lacks";
  }
  return {};
}

std::vector<std::string> unmet_requirements(const package::Manifest& manifest,
                                            const DeviceInfo& device) {
  std::vector<std::string> reasons;
  reasons.reserve(manifest.variants.size());
  for (const package::Variant& variant : manifest.variants) {
    package::Requirements needs = variant.requirements;
    needs.limits.emplace_back("maxStorageBuffersPerShaderStage", variant.storage_buffers);
    needs.limits.emplace_back("maxUniformBuffersPerShaderStage", variant.uniform_buffers);
    reasons.push_back(unmet_requirement(needs, device));
  }
  return reasons;
}

Selection::Selection(const package::Manifest& manifest, const std::vector<std::string>& unmet,
                     Frame& frame)
    : manifest_(manifest),
      unmet_(unmet),
      frame_(frame),
      common_failure_(first_clause(manifest.when, false)) {}

// A clause holds only if it is exactly true. One that cannot be evaluated is always a finding.
std::optional<Selection::Finding> Selection::first_clause(
    const std::vector<package::Formula>& clauses, bool holding) {
  for (const package::Formula& clause : clauses) {
    try {
      jinja::Value value = frame_.evaluate(clause);
      if ((value.is_bool() && value.truthy()) == holding) {
        return Finding{&clause, std::move(value), std::nullopt};
      }
    } catch (const Error& error) {
      if (error.code() == ErrorCode::limit_exceeded) {
        throw;
      }
      return Finding{&clause, {}, error.what()};
    }
  }
  return std::nullopt;
}

std::string Selection::describe(const Finding& finding) {
  if (finding.error) {
    return *finding.error;
  }
  return fmt::format("`{}` is {}{}{}", finding.clause->text, show(finding.value),
                     finding.value.is_bool() ? "" : ", not true",
                     frame_.describe_names(*finding.clause));
}

// Supersession needs no test here: a variant that supersedes another outranks it, and has won.
const package::Variant* Selection::choose() {
  const package::Variant* first_demoted = nullptr;
  for (std::size_t i = 0; i < manifest_.variants.size() && !common_failure_; ++i) {
    const package::Variant& variant = manifest_.variants[i];
    if (!unmet_[i].empty() || first_clause(variant.when, false)) {
      continue;
    }
    const auto demotion = first_clause(variant.demote_when, true);
    if (!demotion) {
      return &variant;
    }
    if (!demotion->error && first_demoted == nullptr) {
      first_demoted = &variant;
    }
  }
  return first_demoted;
}

std::string Selection::objection(std::size_t variant) {
  if (!unmet_[variant].empty()) {
    return unmet_[variant];
  }
  const auto failure =
      common_failure_ ? common_failure_ : first_clause(manifest_.variants[variant].when, false);
  return failure ? describe(*failure) : std::string();
}

Verdict Selection::judge(std::size_t index, const std::vector<Verdict>& earlier) {
  const package::Variant& variant = manifest_.variants[index];
  Verdict verdict{variant.id, variant.priority, Status::rejected, objection(index)};
  if (!verdict.reason.empty()) {
    return verdict;
  }
  for (const std::size_t other : variant.superseded_by) {
    if (earlier.at(other).status == Status::eligible) {
      verdict.reason = "superseded by " + earlier[other].variant;
      return verdict;
    }
  }
  if (const auto demotion = first_clause(variant.demote_when, true)) {
    verdict.status = demotion->error ? Status::rejected : Status::demoted;
    verdict.reason = describe(*demotion);
  } else {
    verdict.status = Status::eligible;
  }
  return verdict;
}

std::vector<Verdict> Selection::verdicts() {
  std::vector<Verdict> all;
  all.reserve(manifest_.variants.size());
  for (std::size_t i = 0; i < manifest_.variants.size(); ++i) {
    all.push_back(judge(i, all));
  }
  if (const package::Variant* chosen = choose()) {
    all[static_cast<std::size_t>(chosen - manifest_.variants.data())].status = Status::chosen;
  }
  return all;
}

Error Selection::no_variant() {
  if (common_failure_) {
    return {ErrorCode::invalid_argument,
            "no variant accepts this request: " + describe(*common_failure_)};
  }
  std::string message = "no variant accepts this request:";
  for (const Verdict& verdict : verdicts()) {
    message += fmt::format("\n  {}: {}", verdict.variant, verdict.reason);
  }
  return {ErrorCode::unsupported, message};
}

}  // namespace wgk::plan
