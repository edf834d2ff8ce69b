// Both ends of a test on another WebGPU implementation, which dawn.mjs runs in between:
//   case_files write OP FOLDER DEVICE.json sample|every    writes calls with their inputs
//   case_files export OP FOLDER DEVICE.json sample|every   exports their plans instead
//   case_files check OP FOLDER DEVICE.json                 compares outputs with the reference
// Each call is FOLDER/<index of its case>-<variant>/, with a call.json, and a <port>.input or
// .output for each port.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "api/internal.hpp"
#include "core/device_json.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"
#include "package/catalog.hpp"
#include "plan/export.hpp"
#include "testing/reach.hpp"

namespace wgk::testing {
namespace {

namespace fs = std::filesystem;

/// A sample prefers large cases, which use more of a shader, up to this size.
constexpr std::int64_t ample_elements = 1 << 18;

struct Suite {
  package::PackagePtr package;
  plan::Planner planner;
  std::vector<Case> cases;
};

Suite open_suite(const std::string& op, const fs::path& device) {
  const package::PackagePtr package = package::Catalog::builtin().open(op);
  const std::string text = package->cases(package::CaseFile::tests).value_or("");
  return {package, {package, read_device(device)}, parse_cases(text, package->id()).cases};
}

/// The cases that each variant accepts. One that only refuses requests has none.
using Accepted = std::map<std::string, std::vector<std::size_t>>;

Accepted accepted_cases(const Suite& suite) {
  Accepted accepted;
  for (std::size_t index = 0; index < suite.cases.size(); ++index) {
    const Case& test = suite.cases[index];
    const plan::Request request = request_for(suite.planner, test);
    if (test.refusal) {
      try {
        for (const plan::Verdict& verdict : suite.planner.explain(request)) {
          if (verdict.status == plan::Verdict::Status::chosen) {
            accepted.try_emplace(verdict.variant);
          }
        }
      } catch (const Error&) {
        continue;  // Refused before any variant is chosen.
      }
    } else if (!reason_to_skip(suite.planner, test)) {
      for (const std::string& variant : suite.planner.accepting_variants(request)) {
        accepted[variant].push_back(index);
      }
    }
  }
  return accepted;
}

/// Leaves each variant one case, and takes the types in turn.
void keep_sample(const Suite& suite, Accepted& accepted) {
  std::map<DType, int> uses;
  const auto type_of = [&](std::size_t index) {
    plan::TensorType largest{DType::float32, {0}};
    for (const auto& [name, input] : suite.cases[index].inputs) {
      largest =
          element_count(input.type.shape) > element_count(largest.shape) ? input.type : largest;
    }
    return largest;
  };
  const auto rank = [&](std::size_t index) {
    const std::int64_t count = element_count(type_of(index).shape);
    const bool unsuited = count == 0 || count > ample_elements;
    return std::tuple(count == 0, unsuited, uses[type_of(index).dtype], unsuited ? count : -count);
  };
  for (auto& [variant, indices] : accepted) {
    if (!indices.empty()) {
      indices = {std::ranges::min(indices, {}, rank)};
      ++uses[type_of(indices.front()).dtype];
    }
  }
}

void write_call(const Suite& suite, const Case& test, const plan::Request& request,
                const fs::path& folder) {
  const auto described = [](DType dtype, const Shape& shape) {
    return Json{{"dtype", to_string(dtype)}, {"shape", shape}};
  };
  const auto record = [](const Values& values) {
    return to_json(Value::Record(values.begin(), values.end()));
  };
  Json call{{"variant", request.variant},        {"attrs", record(request.attributes)},
            {"args", record(request.arguments)}, {"tunables", record(request.tunables)},
            {"inputs", Json::object()},          {"outputs", Json::object()}};
  fs::create_directory(folder);
  StagedFiles files;
  for (const auto& [name, input] : make_inputs(suite.planner, test)) {
    call["inputs"][name] = described(input.dtype, input.shape);
    files.add(
        folder / (name + ".input"),
        std::string_view(reinterpret_cast<const char*>(input.bytes.data()), input.bytes.size()));
  }
  for (const plan::Port& port : suite.planner.ports(request)) {
    if (!port.is_input) {
      call["outputs"][port.name] = described(port.type.dtype, port.type.shape);
    }
  }
  files.add(folder / "call.json", call.dump());
  files.commit();
}

/// Prints the variants that the device cannot run. Fails if no case reaches some other variant.
bool write_calls(const Suite& suite, const fs::path& folder, bool sample, bool as_plans) {
  Accepted accepted = accepted_cases(suite);
  if (sample) {
    keep_sample(suite, accepted);
  }
  std::set<std::string> reached;
  for (const auto& [variant, indices] : accepted) {
    reached.insert(variant);
    for (const std::size_t index : indices) {
      plan::Request request = request_for(suite.planner, suite.cases[index]);
      request.variant = variant;
      const fs::path place = folder / fmt::format("{}-{}", index, variant);
      if (as_plans) {
        plan::export_plan(suite.planner, request, place);
      } else {
        write_call(suite, suite.cases[index], request, place);
      }
    }
  }
  Report report;
  report_unreached(suite.package, suite.planner.device(), suite.cases, reached, report);
  for (const Finding& finding : report.unavailable) {
    fmt::print("{}\n", finding.variant);
  }
  for (const Finding& finding : report.failures) {
    fmt::print(stderr, "{}: {}\n", finding.variant, finding.message);
  }
  return report.ok();
}

HostTensor read_output(const plan::Port& port, const fs::path& file) {
  const std::string stored = read_file(file, UINT32_MAX);
  const auto bytes = std::as_bytes(std::span(stored));
  if (bytes.size() != element_count(port.type.shape) * size_of(port.type.dtype)) {
    fail(ErrorCode::invalid_file, "{} has the wrong size", file.string());
  }
  return {port.type.dtype, port.type.shape, {bytes.begin(), bytes.end()}};
}

bool check_calls(const Suite& suite, const fs::path& folder) {
  bool all_right = true;
  for (const fs::path& call : fs::directory_iterator(folder)) {
    const Case& test = suite.cases.at(std::stoul(call.filename().string()));
    const Expectation expectation =
        expectation_for(suite.planner, test, make_inputs(suite.planner, test));
    HostTensors outputs;
    for (const plan::Port& port : suite.planner.ports(request_for(suite.planner, test))) {
      if (port.is_output) {
        if (!expectation.outputs.contains(port.name)) {
          fail(ErrorCode::unsupported, "{}: nothing is expected of {}", test.name, port.name);
        }
        outputs[port.name] = read_output(port, call / (port.name + ".output"));
      }
    }
    if (const auto mismatch = first_mismatch(expectation, outputs)) {
      fmt::print(stderr, "{} ({}): {}\n", call.filename().string(), test.name, *mismatch);
      all_right = false;
    }
  }
  return all_right;
}

bool run(const std::vector<std::string>& words) {
  const Suite suite = open_suite(words.at(2), words.at(4));
  return words.at(1) == "check"
             ? check_calls(suite, words.at(3))
             : write_calls(suite, words.at(3), words.at(5) == "sample", words.at(1) == "export");
}

}  // namespace
}  // namespace wgk::testing

int main(int argc, char** argv) {
  try {
    return wgk::testing::run({argv, argv + argc}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
