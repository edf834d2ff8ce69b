#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "package/package.hpp"
#include "plan/plan.hpp"
#include "testing/compare.hpp"
#include "testing/data.hpp"
#include "testing/tensor_files.hpp"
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

/// The category of a case's `skipGpu`: a gap in its own package, or in what WGSL promises.
enum class SkipGpu { no, todo, permanent };

/// One case of a test.json or a bench.json.
struct Case {
  std::string name;
  std::string preset;
  std::map<std::string, CaseInput, std::less<>> inputs;
  std::map<std::string, CaseOutput, std::less<>> outputs;
  Values attributes;
  Values arguments;
  Values tunables;
  std::optional<double> absolute_tolerance;  ///< For outputs that state none.
  std::optional<double> relative_tolerance;
  package::Requirements requirements;
  SkipGpu skip_gpu = SkipGpu::no;
  /// Set for a request that must be refused, or raise the alarm: text that the error contains.
  std::optional<std::string> refusal;
  /// Why wgk cannot read the case. It then has only its name and preset.
  std::optional<std::string> unreadable;
};

struct CaseFile {
  std::vector<Case> cases;  ///< `cases`, then `refusals`.
  std::map<std::string, std::vector<Value>, std::less<>> tunable_space;
};

/// What becomes of a case that wgk cannot read. In a source it is likely to be misspelt, and in a
/// packed package to be written for another runner.
enum class Unreadable { refuse, skip };

/// A test.json or a bench.json. Failures name `file` and the case.
CaseFile parse_cases(std::string_view text, std::string_view file,
                     Unreadable unreadable = Unreadable::refuse,
                     const ReadCaseData& read_data = {});
/// The package's own file, which it may lack.
CaseFile cases_of(const package::Package& package, package::CaseFile kind);

/// The case as a request, without the tunables that the package lacks.
plan::Request request_for(const plan::Planner& planner, const Case& test);

/// Why the case is not for this device or package, if it is not: words that wgk lacks, `requires`,
/// `skipGpu`, a feature that its types need, or a tensor past the device's limits.
std::optional<std::string> reason_to_skip(const plan::Planner& planner, const Case& test);

HostTensors make_inputs(const plan::Planner& planner, const Case& test);

/// The stated data where the case has some, and the reference elsewhere. An output with neither is
/// left out.
Expectation expectation_for(const plan::Planner& planner, const Case& test,
                            const HostTensors& inputs);

}  // namespace wgk::testing
