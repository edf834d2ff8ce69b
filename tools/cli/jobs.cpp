#include "cli/jobs.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "cli/model_call.hpp"
#include "cli/setup.hpp"
#include "cli/typed_call.hpp"
#include "cli/words.hpp"
#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/names.hpp"
#include "plan/key.hpp"

namespace wgk::cli {
namespace {

void add_outputs(const plan::Request& request, testing::Case& spec) {
  for (const auto& [name, type] : request.outputs) {
    spec.outputs[name] =
        type ? testing::CaseOutput{type->dtype, type->shape} : testing::CaseOutput{};
  }
}

bench::Job random_job(const plan::Request& request) {
  bench::Job job{.spec = {.attributes = request.attributes, .arguments = request.arguments}};
  for (const auto& [name, type] : request.inputs) {
    job.spec.inputs[name] = {type, random_data(type.dtype, job.spec.inputs.size())};
    job.spec.name += job.spec.name.empty() ? "" : " ";
    job.spec.name += to_string(type.shape);
  }
  add_outputs(request, job.spec);
  return job;
}

bench::Job typed_job(const package::Manifest& manifest, const std::vector<std::string>& words,
                     const Options& options) {
  TypedCall call = parse_call(manifest, words, options.cast);
  for (const std::string& output : options.outputs) {
    want_output(manifest, output, call.request);
  }
  bench::Job job{.spec = {.name = "call",
                          .attributes = call.request.attributes,
                          .arguments = call.request.arguments},
                 .given = std::move(call.given)};
  for (const auto& [name, type] : call.request.inputs) {
    job.spec.inputs[name] = {type, call.random[name]};
  }
  add_outputs(call.request, job.spec);
  return job;
}

bool is_selected(const Options& options, const testing::Case& spec) {
  return !spec.refusal && spec.name.find(options.filter) != std::string::npos &&
         (options.preset.empty() || spec.preset == options.preset);
}

[[noreturn]] void refuse_empty_selection(const Options& options,
                                         const std::set<std::string>& presets) {
  if (!options.preset.empty() && !presets.contains(options.preset)) {
    throw Error(ErrorCode::invalid_argument,
                unknown_name("preset", options.preset, {presets.begin(), presets.end()}));
  }
  if (!options.filter.empty()) {
    fail(ErrorCode::invalid_argument, "no case's name contains \"{}\"", options.filter);
  }
  fail(ErrorCode::invalid_argument, "there are no benchmark cases; give NAME=VALUE or --cases");
}

}  // namespace

std::vector<OperatorJobs> select_jobs(const Options& options) {
  std::vector<std::string> ops;
  std::vector<std::string> assignments;
  for (const std::string& word : options.words) {
    std::error_code ignored;
    const bool is_op =
        word.find('=') == std::string::npos || std::filesystem::is_directory(word, ignored);
    (is_op ? ops : assignments).push_back(word);
  }
  const bool typed = !assignments.empty();
  if (typed && (ops.size() != 1 || !(options.cases + options.filter + options.preset).empty())) {
    throw UsageError(
        "NAME=VALUE goes with one operator, and without --cases, --filter or --preset");
  }
  if (!typed && !(options.outputs.empty() && options.cast.empty())) {
    throw UsageError("--want and --cast go with NAME=VALUE");
  }
  std::vector<package::PackagePtr> packages = open_packages(options, ops);
  keep_those_with_variant(packages, options.variant);

  std::vector<OperatorJobs> operators;
  std::set<std::string> presets;
  for (const package::PackagePtr& package : packages) {
    testing::CaseFile file = read_cases(options, *package, package::CaseFile::bench);
    OperatorJobs op{.package = package, .tunable_space = std::move(file.tunable_space)};
    if (typed) {
      op.jobs.push_back(typed_job(package->manifest(), assignments, options));
      file.cases.clear();
    }
    for (testing::Case& spec : file.cases) {
      presets.insert(spec.preset);
      if (is_selected(options, spec)) {
        op.jobs.push_back({std::move(spec)});
      }
    }
    if (!op.jobs.empty()) {
      operators.push_back(std::move(op));
    }
  }
  if (operators.empty()) {
    presets.erase("");
    refuse_empty_selection(options, presets);
  }
  return operators;
}

std::vector<OperatorJobs> model_jobs(const Options& options) {
  if (!(options.cases + options.filter + options.preset).empty() || !options.outputs.empty()) {
    throw UsageError("a model goes without --cases, --filter, --preset or --want");
  }
  const ModelCall call(options.words.front(), {options.words.begin() + 1, options.words.end()},
                       options);
  const Model model = call.open(options);
  std::map<std::string, std::map<std::string, plan::Request>> requests;
  api::set_chooser(model.device(), [&](const package::Package& its, const plan::Request& request) {
    plan::KeyWriter key;
    key.add(request);
    requests[its.id()].emplace(key.take(), request);
    return std::nullopt;
  });
  std::ignore = model.run(call.upload(model.device()));
  model.device().wait();
  std::vector<OperatorJobs> operators;
  for (const auto& [id, distinct] : requests) {
    const package::PackagePtr package = open_packages(options, {id}).front();
    OperatorJobs op{
        .package = package,
        .tunable_space = read_cases(options, *package, package::CaseFile::bench).tunable_space};
    for (const auto& entry : distinct) {
      op.jobs.push_back(random_job(entry.second));
    }
    if (!op.tunable_space.empty()) {
      operators.push_back(std::move(op));
    }
  }
  if (operators.empty()) {
    fail(ErrorCode::invalid_argument, "none of the model's kernels has a tunableSpace");
  }
  return operators;
}

std::size_t job_count(const std::vector<OperatorJobs>& operators) {
  std::size_t count = 0;
  for (const OperatorJobs& op : operators) {
    count += op.jobs.size();
  }
  return count;
}

std::size_t name_width(const std::vector<OperatorJobs>& operators) {
  std::size_t width = 0;
  for (const OperatorJobs& op : operators) {
    width = std::max(width, op.package->manifest().name.size());
    for (const bench::Job& job : op.jobs) {
      width = std::max(width, job.spec.name.size());
    }
  }
  return width;
}

bench::RigOptions rig_options(const Options& options, double default_batch_ms) {
  return {.device = device_options(options),
          .batch_seconds = (options.batch_ms > 0 ? options.batch_ms : default_batch_ms) / 1000,
          .check = !options.no_check,
          .ballast = !options.idle};
}

std::string choice_text(const bench::Point& point) {
  std::string text = point.variant;
  for (const auto& [name, value] : point.tunables) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, to_string(value));
  }
  return text;
}

Value::Record point_record(const bench::Point& point) {
  constexpr std::array checks{"unchecked", "right", "wrong"};
  Value::Record record{
      {"variant", point.variant},
      {"tunables", Value::Record(point.tunables.begin(), point.tunables.end())},
      {"microseconds", point.seconds == bench::never ? Value() : Value(point.seconds * 1e6)},
      {"scratchBytes", point.scratch_bytes},
      {"dispatches", point.dispatches},
      {"check", checks.at(static_cast<std::size_t>(point.check))}};
  if (!point.fault.empty()) {
    record.emplace_back("fault", point.fault);
  }
  return record;
}

}  // namespace wgk::cli
