#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "wgk/model_port.hpp"

// A model as its file states it: for any shapes, with ONNX's operators.
namespace wgk::graph {

using plan::TensorType;

/// Held only on the host, where exporters compute scales in it. No GPU has it.
inline constexpr auto float64 = static_cast<DType>(dtype_count);
inline constexpr std::int64_t float64_code = 11;

/// By ONNX's number for it.
std::optional<DType> host_type(std::int64_t code);
/// In lower case, for any of ONNX's numbers.
std::string onnx_type_name(std::int64_t code);
inline std::size_t host_bytes(DType dtype) { return dtype == float64 ? 8 : size_of(dtype); }
inline std::string_view type_name(DType dtype) {
  return dtype == float64 ? "float64" : to_string(dtype);
}

/// A tensor on the host, laid out as a `HostTensor` is but perhaps unaligned.
struct Constant {
  TensorType type;
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
  /// In place of `bytes`, for a large weight that stays in its file.
  std::function<void(std::uint64_t offset, std::span<std::byte> piece)> read;
  /// Of 4-bit integers, which read as 8-bit ones: the bytes that hold them in pairs.
  std::shared_ptr<const Constant> nibbles;
};

using ConstantPtr = std::shared_ptr<const Constant>;

ConstantPtr make_constant(TensorType type, std::vector<std::byte> bytes);

using ValueId = std::uint32_t;
/// An optional input or output that a node leaves out.
inline constexpr ValueId absent = UINT32_MAX;

/// The domain of the nodes that wgk's own passes add.
inline constexpr std::string_view own_domain = "wgk.decoder";

struct Node {
  /// Branches are laid out in line. `jump_unless` reads its one input.
  /// A loop's body lies between `enter`, which may jump past the loop, and `again`, which may jump
  /// back. Both write the values that it carries:
  ///   enter(count, condition, first values..., scan outputs of no turns...) -> limit, turn, values
  ///   again(condition, turn, next values..., rows..., limit) -> condition, turn, values, scan
  ///   outputs
  enum class Kind { compute, jump, jump_unless, enter, again };

  Kind kind = Kind::compute;
  std::size_t target = 0;  ///< The node that a jump goes to.
  std::string domain;      ///< "ai.onnx"
  std::string op;
  std::int64_t opset = 0;
  std::string name;
  Values attributes;
  std::map<std::string, ConstantPtr, std::less<>> tensors;  ///< The attributes that are tensors.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

struct Graph {
  std::vector<std::string> names;      ///< By value.
  std::vector<ConstantPtr> constants;  ///< By value; null for most. An input's is its default.
  std::vector<Node> nodes;             ///< Each after those whose values it reads.
  std::vector<ModelPort> inputs;
  std::vector<ModelPort> outputs;
  std::vector<ValueId> input_ids;
  std::vector<ValueId> output_ids;
  /// The state of wgk.Random, if a node draws numbers. A model on a device puts a tensor of its own
  /// in place of this constant.
  ValueId random = absent;
  std::map<std::string, std::string> metadata;
  /// What the file uses and wgk cannot hold, such as "the type string", and how often.
  std::map<std::string, std::size_t> unsupported;
};

}  // namespace wgk::graph
