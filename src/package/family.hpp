#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "package/source.hpp"

namespace wgk::package {

/// The parts of "[DOMAIN.]NAME[@OPSET]".
struct OperatorName {
  explicit OperatorName(std::string_view text);

  std::string_view domain;
  std::string_view name;
  std::optional<std::int64_t> opset;
};

/// A family.json, from which each operator is assembled on demand.
class Family {
 public:
  /// `folder` lies directly under the tree's root. `license` applies where the family states none.
  Family(TreePtr tree, std::string folder, std::string license = {});
  /// The family in a folder on disk, which may reach its siblings.
  static Family on_disk(const std::filesystem::path& folder);

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] const std::vector<std::string>& operators() const { return operators_; }
  [[nodiscard]] PackagePtr assemble(std::string_view name, ExtraTypes extra_types) const;

 private:
  class Operator;

  TreePtr tree_;
  std::string folder_;
  std::string file_;
  std::string license_;
  std::shared_ptr<const Json> json_;
  std::vector<std::string> operators_;
};

}  // namespace wgk::package
