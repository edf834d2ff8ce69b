#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"

// Where the results of `wgk run` go.
namespace wgk::cli {

struct OutputNames {
  std::string owner;  ///< The operator or the model.
  std::vector<std::string> all;
  std::vector<std::string> required;
};

struct Destination {
  std::string output;
  std::string file;  ///< "-" prints it.
};

/// Each `-o`. With none, every required output is printed.
std::vector<Destination> parse_destinations(const OutputNames& names,
                                            const std::vector<std::string>& words);
/// Writes all the files or none, and prints the rest. `heading` begins the JSON.
void deliver(const std::vector<Destination>& destinations, const Tensors& outputs,
             const Options& options, Value::Record heading);

}  // namespace wgk::cli
