#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bench/search.hpp"
#include "cli/options.hpp"
#include "package/package.hpp"

// What `bench` and `tune` share.
namespace wgk::cli {

struct OperatorJobs {
  package::PackagePtr package;
  std::vector<bench::Job> jobs;
  bench::TunableSpace tunable_space;
};

/// The call on the command line, or else each operator's cases that pass the filters.
/// Throws if that leaves none.
std::vector<OperatorJobs> select_jobs(const Options& options);
/// Each distinct call that a run of the model makes, of the packages that have a `tunableSpace`.
std::vector<OperatorJobs> model_jobs(const Options& options);
std::size_t job_count(const std::vector<OperatorJobs>& operators);
/// The length of the longest name, to align what follows it.
std::size_t name_width(const std::vector<OperatorJobs>& operators);

bench::RigOptions rig_options(const Options& options, double default_batch_ms);

/// "row_vec4 THREADS=128"
std::string choice_text(const bench::Point& point);
Value::Record point_record(const bench::Point& point);

}  // namespace wgk::cli
