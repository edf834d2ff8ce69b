#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace wgk::decoder {

/// The tensors of a model's safetensors files, which stay there until they are uploaded.
class Checkpoint {
 public:
  explicit Checkpoint(const std::vector<std::filesystem::path>& shards);

  [[nodiscard]] bool has(const std::string& name) const { return tensors_.contains(name); }
  /// Each can be taken once. Throws unless it is there, with this shape.
  graph::ConstantPtr take(const std::string& name, const Shape& shape);
  /// A short one, as float32, with `added` added.
  graph::ConstantPtr take_vector(const std::string& name, std::int64_t length, double added = 0);
  /// A tensor that is left over would have changed the result.
  void check_all_taken() const;

 private:
  std::map<std::string, graph::ConstantPtr> tensors_;
};

bool have_same_bytes(const graph::Constant& first, const graph::Constant& second);

}  // namespace wgk::decoder
