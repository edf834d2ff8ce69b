#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/frame.hpp"
#include "plan/planner.hpp"

namespace wgk::plan {

/// What the device lacks of `requirements`, or nothing.
std::string unmet_requirement(const package::Requirements& requirements, const DeviceInfo& device);
/// For each variant of the manifest, why it can never run on the device, or nothing.
std::vector<std::string> unmet_requirements(const package::Manifest& manifest,
                                            const DeviceInfo& device);

/// Chooses among a manifest's variants for the request that `frame` describes.
class Selection {
 public:
  Selection(const package::Manifest& manifest, const std::vector<std::string>& unmet, Frame& frame);

  /// Null if no variant accepts. It stops at the first that wins, and words no reason.
  [[nodiscard]] const package::Variant* choose();
  /// Why a variant's `requires` or `when` fails, or nothing if it may be forced.
  [[nodiscard]] std::string objection(std::size_t variant);
  [[nodiscard]] std::vector<Verdict> verdicts();
  /// The error to give when `choose` finds nothing.
  [[nodiscard]] Error no_variant();

 private:
  /// The first clause that did not go the variant's way. It is put into words only when asked.
  struct Finding {
    const package::Formula* clause = nullptr;
    jinja::Value value;
    std::optional<std::string> error;
  };

  std::optional<Finding> first_clause(const std::vector<package::Formula>& clauses, bool holding);
  std::string describe(const Finding& finding);
  Verdict judge(std::size_t index, const std::vector<Verdict>& earlier);

  const package::Manifest& manifest_;
  const std::vector<std::string>& unmet_;
  Frame& frame_;
  std::optional<Finding> common_failure_;
};

}  // namespace wgk::plan
