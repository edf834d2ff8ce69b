#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "wgk/device.hpp"
#include "wgk/generation_options.hpp"

namespace wgk::cli {

enum class Status { success = 0, failure = 1, usage = 2 };

/// A command line that makes no sense, as opposed to input that is refused.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Everything that a command line can say. Each command reads the members that it declares.
struct Options {
  bool json = false;
  std::string kernels;
  bool trust_remote_code = false;

  std::string adapter;
  bool default_limits = false;
  std::vector<std::string> limits;  ///< NAME=VALUE
  std::vector<std::string> without;
  std::string device_file;

  std::string op;
  std::vector<std::string> words;  ///< Operators, or NAME=VALUE, or for `bench` both.
  std::vector<std::string> packages;
  bool no_fuse = false;
  std::string cast;
  std::string variant;
  std::vector<std::string> tunables;  ///< NAME=VALUE
  std::string profile;
  std::vector<std::string> outputs;  ///< NAME=FILE
  std::string destination;

  std::string cases;
  std::string filter;
  std::string preset;

  std::string weights;
  std::optional<std::int64_t> context;
  GenerateOptions generation;

  bool wgsl = false;
  bool extra_types = false;

  bool sample = false;
  bool by_family = false;
  std::uint64_t random = 0;
  std::uint64_t seed = 0;
  unsigned jobs = 0;

  bool variants = false;
  bool passes = false;
  bool no_check = false;
  bool idle = false;
  double batch_ms = 0;  ///< 0 takes the command's default.
};

}  // namespace wgk::cli
