// The numbers are those of the fields in onnx.proto.

#include "onnx/protos.hpp"

#include <array>
#include <cstring>

#include "core/storage.hpp"
#include "onnx/read.hpp"
#include "onnx/wire.hpp"

namespace wgk::onnx {
namespace {

std::string_view domain_named(std::string_view name) { return name.empty() ? "ai.onnx" : name; }

void add_opset(std::string_view message, Opsets& opsets) {
  opsets[domain_named(field_of(message, 1).bytes)] = field_of(message, 2).integer();
}

void append_floats(std::string_view bytes, Value::List& items) {
  for (; bytes.size() >= sizeof(float); bytes.remove_prefix(sizeof(float))) {
    float number = 0;
    std::memcpy(&number, bytes.data(), sizeof number);
    items.emplace_back(number);
  }
}

}  // namespace

Attribute::Attribute(std::string_view text) {
  enum Type : std::uint8_t { real = 1, integer, string, tensor, graph, reals, integers, strings };
  std::int64_t type = 0;
  Value::List items;
  std::vector<std::int64_t> numbers;
  for (const Field& field : fields_of(text)) {
    switch (field.number) {
      case 1:
        name = field.bytes;
        break;
      case 2:
      case 7:
        append_floats(field.bytes, items);
        break;
      case 3:
      case 8:
        field.append_integers(numbers);
        break;
      case 4:
      case 9:
        items.emplace_back(std::string(field.bytes));
        break;
      case 5:
      case 6:
        message = field.bytes;
        break;
      case 20:
        type = field.integer();
        break;
      case 21:
        reference = field.bytes;
        break;
      default:
        break;
    }
  }
  items.insert(items.end(), numbers.begin(), numbers.end());
  if (type == tensor || type == graph) {
    kind = type == tensor ? Kind::tensor : Kind::graph;
  } else if (type >= real && type <= strings) {
    kind = Kind::value;
    // A writer may leave out a zero, or an empty string.
    if (items.empty() && type < reals) {
      items.push_back(std::array{Value(0.0), Value(0), Value("")}.at(type - real));
    }
    value = type < reals ? items.back() : Value(items);
  }
}

NodeProto::NodeProto(std::string_view message) {
  for (const Field& field : fields_of(message)) {
    switch (field.number) {
      case 1:
        inputs.push_back(field.bytes);
        break;
      case 2:
        outputs.push_back(field.bytes);
        break;
      case 3:
        name = field.bytes;
        break;
      case 4:
        op = field.bytes;
        break;
      case 5:
        attributes.emplace_back(field.bytes);
        break;
      case 7:
        domain = domain_named(field.bytes);
        break;
      case 8:
        overload = field.bytes;
        break;
      default:
        break;
    }
  }
}

PortProto::PortProto(std::string_view message)
    : name(field_of(message, 1).bytes), port{.name = std::string(name)} {
  for (const Field& type : fields_of(field_of(message, 2).bytes)) {
    if (type.number != 1) {
      unsupported = type.number == 6 ? unsupported : "sequences, maps, optionals or sparse tensors";
      continue;
    }
    const std::int64_t code = field_of(type.bytes, 1).integer();
    port.dtype = from_onnx_code(code);
    unsupported = port.dtype || code == 0 ? "" : "the type " + graph::onnx_type_name(code);
    if (const Field shape = field_of(type.bytes, 2); shape.number != 0) {
      std::vector<ModelPort::Dimension>& dimensions = port.shape.emplace();
      for (const Field& dimension : fields_of(shape.bytes)) {
        const Field size = field_of(dimension.bytes, 1);
        dimensions.push_back(
            {size.number != 0 && size.integer() >= 0 ? std::optional(size.integer()) : std::nullopt,
             std::string(field_of(dimension.bytes, 2).bytes)});
      }
    }
  }
}

GraphProto::GraphProto(std::string_view message) {
  for (const Field& field : fields_of(message)) {
    switch (field.number) {
      case 1:
        nodes.emplace_back(field.bytes);
        break;
      case 5:
        initializers.push_back(field.bytes);
        break;
      case 11:
        inputs.emplace_back(field.bytes);
        break;
      case 12:
        outputs.emplace_back(field.bytes);
        break;
      case 15:
        sparse_initializers.push_back(field_of(field_of(field.bytes, 1).bytes, 8).bytes);
        break;
      default:
        break;
    }
  }
}

FunctionProto::FunctionProto(std::string_view message) {
  for (const Field& field : fields_of(message)) {
    switch (field.number) {
      case 1:
        name = field.bytes;
        break;
      case 4:
        inputs.push_back(field.bytes);
        break;
      case 5:
        outputs.push_back(field.bytes);
        break;
      case 7:
        nodes.emplace_back(field.bytes);
        break;
      case 9:
        add_opset(field.bytes, opsets);
        break;
      case 10:
        domain = domain_named(field.bytes);
        break;
      case 11:
        defaults.emplace_back(field.bytes);
        break;
      case 13:
        overload = field.bytes;
        break;
      default:
        break;
    }
  }
}

ModelProto::ModelProto(std::string_view message) {
  for (const Field& field : fields_of(message)) {
    switch (field.number) {
      case 7:
        graph = field.bytes;
        break;
      case 8:
        add_opset(field.bytes, opsets);
        break;
      case 14:
        metadata[std::string(field_of(field.bytes, 1).bytes)] = field_of(field.bytes, 2).bytes;
        break;
      case 25:
        functions.emplace_back(field.bytes);
        break;
      default:
        break;
    }
  }
}

}  // namespace wgk::onnx
