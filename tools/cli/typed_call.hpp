#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "package/package.hpp"
#include "plan/planner.hpp"
#include "testing/data.hpp"

namespace wgk::cli {

/// A call as the command line gives it.
struct TypedCall {
  plan::Request request;
  /// Reads an inline input or a file's data, which can wait until the call is known to be legal.
  testing::TensorReaders given;
  /// Recipes for the other inputs, which only commands that run them follow.
  std::map<std::string, testing::Data, std::less<>> random;
};

/// Reads NAME=VALUE words, and the headers of the files that they name. `cast` is `--cast`.
TypedCall parse_call(const package::Manifest& manifest, const std::vector<std::string>& words,
                     const std::string& cast);
/// The call of `run`, `explain` and `export`, with `--variant` and `--tunable`.
TypedCall parse_call(const package::PackagePtr& package, const Options& options);
/// The same with `--want`, for the commands that only plan it.
plan::Request parse_request(const package::PackagePtr& package, const Options& options);

/// Throws if there is none, with `hint` after the message.
const package::Port& output_named(const package::Manifest& manifest, const std::string& name,
                                  std::string_view hint = "");
/// Asks for an output by name, whether or not it is optional.
void want_output(const package::Manifest& manifest, const std::string& name,
                 plan::Request& request);

/// Puts the choice of `--profile` into the request, and returns whether there was one.
bool apply_profile(const Options& options, const plan::Planner& planner, plan::Request& request);

/// What `random:` stands for.
testing::Data random_data(DType dtype, std::uint64_t seed);

}  // namespace wgk::cli
