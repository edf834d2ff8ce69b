#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "package/package.hpp"

namespace wgk::package {

inline constexpr std::int64_t latest_opset = INT64_MAX;

/// Operators by domain, name and opset. Each is assembled at its first use and then kept. Copies
/// share that work, and may be used from many threads.
class Catalog {
 public:
  /// The families compiled into the library.
  static Catalog builtin(ExtraTypes extra_types = ExtraTypes::include);
  /// A folder of families, such as kernels/, or of packed packages; or one family; or anything that
  /// `load_folder` accepts.
  static Catalog folder(const std::filesystem::path& path,
                        ExtraTypes extra_types = ExtraTypes::include);

  /// A name for `get` of each operator, sorted: "Softmax", or the whole id where that is needed.
  [[nodiscard]] std::vector<std::string> names() const;
  /// The latest version that is no later than `opset`, or null.
  [[nodiscard]] PackagePtr find(std::string_view domain, std::string_view name,
                                std::int64_t opset = latest_opset) const;
  /// `name` is "ai.onnx.Softmax", or "Softmax", which means ONNX's where two domains have it.
  /// "Softmax@11" is the version that opset 11 means.
  [[nodiscard]] PackagePtr get(std::string_view name) const;
  /// As `get`, but text with a path separator, or that names no operator and is a folder or
  /// `family:Operator`, goes to `load_folder`.
  [[nodiscard]] PackagePtr open(std::string_view name_or_folder) const;

 private:
  struct State;
  explicit Catalog(ExtraTypes extra_types);

  std::shared_ptr<State> state_;
};

}  // namespace wgk::package
