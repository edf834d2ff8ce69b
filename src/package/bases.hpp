#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "package/node.hpp"
#include "package/tree.hpp"

namespace wgk::package {

/// RFC 7386, through nodes so that their limits hold.
void merge_patch(Json& target, const Node& patch);

/// Resolves the `$base` keys of one manifest's layers, as docs/families.md describes.
class Bases {
 public:
  explicit Bases(TreePtr tree) : tree_(std::move(tree)) {}

  /// `path` is the file of the tree in which `node` stands.
  Json resolve(const Node& node, const std::string& path, std::size_t depth = 0);

 private:
  struct Document {
    std::string shown;
    std::shared_ptr<const Json> json;
  };

  Json follow(const Node& reference, const std::string& path, std::size_t depth);
  const Document& document(const std::string& path, const Node& reference);

  TreePtr tree_;
  std::map<std::string, Document> documents_;
  std::size_t bytes_read_ = 0;
  std::size_t bytes_made_ = 0;
};

}  // namespace wgk::package
