#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "wgk/model_port.hpp"
#include "wgk/value.hpp"

// The messages of onnx.proto that a run needs, as views of the file.
namespace wgk::onnx {

using Names = std::vector<std::string_view>;
/// Versions, by domain.
using Opsets = std::map<std::string_view, std::int64_t>;

struct Attribute {
  enum class Kind { value, tensor, graph, other };

  explicit Attribute(std::string_view text);

  std::string_view name;
  std::string_view reference;  ///< In a function: the call's attribute that this stands for.
  Kind kind = Kind::other;
  Value value;
  std::string_view message;  ///< Of a tensor or a graph.
};

struct NodeProto {
  explicit NodeProto(std::string_view message);

  std::string_view domain = "ai.onnx";
  std::string_view op;
  std::string_view overload;
  std::string_view name;
  Names inputs;
  Names outputs;
  std::vector<Attribute> attributes;
};

struct PortProto {
  explicit PortProto(std::string_view message);

  std::string_view name;
  ModelPort port;
  std::string unsupported;  ///< What it is, if that is no tensor of a type that wgk has.
};

struct GraphProto {
  explicit GraphProto(std::string_view message);

  std::vector<NodeProto> nodes;
  std::vector<std::string_view> initializers;
  std::vector<PortProto> inputs;
  std::vector<PortProto> outputs;
  Names sparse_initializers;
};

struct FunctionProto {
  explicit FunctionProto(std::string_view message);

  std::string_view domain = "ai.onnx";
  std::string_view name;
  std::string_view overload;
  Names inputs;
  Names outputs;
  std::vector<NodeProto> nodes;
  std::vector<Attribute> defaults;
  Opsets opsets;
};

struct ModelProto {
  explicit ModelProto(std::string_view message);

  std::string_view graph;
  Opsets opsets;
  std::vector<FunctionProto> functions;
  std::map<std::string, std::string> metadata;
};

}  // namespace wgk::onnx
