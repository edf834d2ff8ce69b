#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.hpp"
#include "testing/compare.hpp"
#include "testing/data.hpp"
#include "wgk/device_info.hpp"

namespace wgk::plan {
class Planner;
}

namespace wgk::testing {

struct CaseInput {
  plan::TensorType type;
  Data data;
};

/// Whatever is left out is inferred, or comes from the reference.
struct CaseOutput {
  std::optional<DType> dtype;  ///< The storage type or the logical one.
  std::optional<Shape> shape;
  std::optional<Data> data;
  std::optional<double> absolute_tolerance;
  std::optional<double> relative_tolerance;
};

/// One case of a test.json or a bench.json.
struct Case {
  std::string name;
  std::string preset;
  std::map<std::string, CaseInput, std::less<>> inputs;
  std::map<std::string, CaseOutput, std::less<>> outputs;
  Values attributes;
  Values arguments;
  Values tunables;
  std::vector<std::string> required_features;
  std::map<std::string, std::uint64_t, std::less<>> required_limits;
  std::uint32_t required_subgroup_size = 0;
  /// The case's own `skipGpu` says that it rests on behaviour that WGSL does not promise.
  bool beyond_wgsl = false;
  /// Set for a request that must be refused: text that the error contains.
  std::optional<std::string> refusal;
};

struct CaseFile {
  std::vector<Case> cases;  ///< `cases`, then `refusals`.
  std::map<std::string, std::vector<Value>, std::less<>> tunable_space;
};

/// A test.json or a bench.json. Failures name `file` and the case.
CaseFile parse_cases(std::string_view text, std::string_view file);

/// The case as a request, without the tunables that the package lacks.
plan::Request request_for(const plan::Planner& planner, const Case& test);

/// Why the device cannot run the case (`requires`, or a tensor past its limits), if it cannot.
std::optional<std::string> reason_to_skip(const plan::Planner& planner, const Case& test);

HostTensors make_inputs(const plan::Planner& planner, const Case& test);

/// The stated data where the case has some, and the reference elsewhere. An output with neither is
/// left out.
Expectation expectation_for(const plan::Planner& planner, const Case& test,
                            const HostTensors& inputs);

}  // namespace wgk::testing
