#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "graph/graph.hpp"

// ONNX files are untrusted. Nothing is allocated for data that a file does not hold.
namespace wgk::onnx {

using Bytes = std::shared_ptr<const std::string>;

/// A file of external weights.
struct SideFile {
  std::uint64_t size = 0;
  std::function<void(std::uint64_t offset, std::span<std::byte> piece)> read;
};
/// Opens the file that a model names. It must refuse one that the model may not read.
using OpenSideFile = std::function<SideFile(const std::string& location)>;

/// With its functions inlined, its branches laid out in line and its nodes sorted. The constants
/// share `file`.
graph::Graph read_model(const Bytes& file, const OpenSideFile& open = {});

struct Tensor {
  std::string_view name;
  graph::ConstantPtr constant;  ///< Null if wgk does not have its type.
  std::int64_t type_code = 0;
};

/// A TensorProto, which lies in `file`.
Tensor read_tensor(std::string_view message, const Bytes& file, const OpenSideFile& open = {});

/// ONNX's name for a type's number, in lower case.
std::string type_name(std::int64_t code);

}  // namespace wgk::onnx
