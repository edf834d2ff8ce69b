#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "graph/graph.hpp"
#include "io/tensor_file.hpp"

// ONNX files are untrusted. Nothing is allocated for data that a file does not hold.
namespace wgk::onnx {

using Bytes = std::shared_ptr<const std::string>;

/// A file of external weights.
using SideFile = io::File;
/// Opens the file that a model names. It must refuse one that the model may not read.
using OpenSideFile = std::function<SideFile(const std::string& location)>;

/// With its functions inlined, its branches and loops laid out in line and its nodes sorted. The
/// constants share `file`.
graph::Graph read_model(const Bytes& file, const OpenSideFile& open = {});

/// The bytes to parse of an ONNX file, which a platform supplies.
Bytes model_bytes(const std::filesystem::path& path);
/// The same from a file, whose side files must lie in its folder or in the Hub cache's blobs.
graph::Graph read_model(const std::filesystem::path& path);
/// The names of its side files, relative to its folder. They need not exist.
std::vector<std::string> side_files_of(const std::filesystem::path& path);

struct Tensor {
  std::string_view name;
  graph::ConstantPtr constant;  ///< Null if wgk does not have its type.
  std::int64_t type_code = 0;
};

/// A TensorProto, which lies in `file`.
Tensor read_tensor(std::string_view message, const Bytes& file, const OpenSideFile& open = {});

}  // namespace wgk::onnx
