#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/planner.hpp"

namespace wgk::plan {

/// The variants and tunables that `wgk tune` found faster on one device. docs/commands.md says how
/// requests match its entries. The file is JSON:
///
///     {"profileFormat": 1, "device": <a device description>, "checksum": ...,
///      "operators": {"ai.onnx.Softmax": {"digest": ..., "entries": [
///        {"inputs": {"x": {"dtype": "float32", "shape": [4096, 1024]}}, "optionalOutputs": [],
///         "attrs": {"axis": -1}, "args": {}, "variant": "held_rows", "tunables": {}}]}}}
///
/// `digest` covers the package's manifest and templates. `checksum` covers the values of `device`
/// and `operators`, so a formatter may rewrite the file, but an edited one is refused.
class Profile {
 public:
  explicit Profile(DeviceInfo device) : device_(std::move(device)) {}

  /// Throws if the file is damaged, of another version, or for another device.
  static Profile read(const std::filesystem::path& path, const DeviceInfo& device);
  /// Whole or not at all.
  void write(const std::filesystem::path& path) const;

  /// Throws if the profile has this operator, but from another version of its package.
  void check(const package::Package& package) const;

  /// The request with the nearest entry's variant and tunables. Nothing if it forces a variant,
  /// matches no entry, or is not accepted that way. The planner's package must pass `check`.
  [[nodiscard]] std::optional<Request> apply(const Planner& planner, const Request& request) const;

  /// Remembers the request's variant and tunables for requests like it. With no variant, it
  /// remembers that the package's own choice stands. Entries of other versions are dropped.
  void record(const package::Package& package, const Request& request);

 private:
  struct Operator {
    std::string digest;
    std::vector<Request> entries;
  };

  DeviceInfo device_;
  std::string file_;
  std::map<std::string, Operator, std::less<>> operators_;
};

}  // namespace wgk::plan
