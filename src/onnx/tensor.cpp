#include <charconv>

#include "core/fail.hpp"
#include "graph/constants.hpp"
#include "onnx/read.hpp"
#include "onnx/wire.hpp"

namespace wgk::onnx {
namespace {

// The fields of TensorProto.
enum : std::uint8_t {
  dims = 1,
  data_type = 2,
  float_data = 4,
  int32_data = 5,
  int64_data = 7,
  name = 8,
  raw_data = 9,
  double_data = 10,
  uint64_data = 11,
  external_data = 13,
  data_location = 14
};

constexpr std::size_t max_rank = 64;
constexpr std::int64_t uint4_code = 21;
constexpr std::int64_t int4_code = 22;
// A smaller external tensor may be a shape or a scale, which the host needs.
constexpr std::uint64_t max_loaded_bytes = 1U << 16U;

using Entries = std::map<std::string_view, std::string_view>;

std::uint64_t number_in(const Entries& entries, std::string_view key, std::uint64_t fallback) {
  if (const auto found = entries.find(key); found != entries.end()) {
    const std::string_view text = found->second;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), fallback);
    if (error != std::errc() || end != text.data() + text.size()) {
      fail(ErrorCode::invalid_file, "its {} is {:.40?}", key, text);
    }
  }
  return fallback;
}

void check_size(const graph::TensorType& type, std::uint64_t held) {
  const std::uint64_t needed = graph::byte_count(type);
  if (held != needed) {
    fail(ErrorCode::invalid_file, "it holds {} bytes, and {} {} needs {}", held,
         graph::type_name(type.dtype), to_string(type.shape), needed);
  }
}

graph::ConstantPtr external(graph::TensorType type, Entries entries, const OpenSideFile& open) {
  const std::string location(entries["location"]);
  if (!open) {
    fail(ErrorCode::invalid_file, "it lies in {:.200?}, so the model must be opened by its path",
         location);
  }
  const SideFile file = open(location);
  const std::uint64_t start = number_in(entries, "offset", 0);
  const std::uint64_t size = graph::byte_count(type);
  check_size(type, number_in(entries, "length", size));
  if (start > file.size || size > file.size - start) {
    fail(ErrorCode::invalid_file,
         "{:.200?} is cut short: it has {} bytes, and this needs {} from offset {}", location,
         file.size, size, start);
  }
  if (size > max_loaded_bytes) {
    const auto read = [start, file](std::uint64_t offset, std::span<std::byte> piece) {
      file.read(start + offset, piece);
    };
    return std::make_shared<const graph::Constant>(
        graph::Constant{.type = std::move(type), .read = read});
  }
  std::vector<std::byte> bytes(size);
  file.read(start, bytes);
  return graph::make_constant(std::move(type), std::move(bytes));
}

Shape shape_of(const std::vector<Field>& fields) {
  Shape shape;
  for (const Field& field : fields) {
    if (field.number == dims) {
      field.append_integers(shape);
    }
  }
  if (shape.size() > max_rank) {
    fail(ErrorCode::limit_exceeded, "it has rank {}, over the limit of {}", shape.size(), max_rank);
  }
  return shape;
}

graph::ConstantPtr constant_of(const std::vector<Field>& fields, graph::TensorType type,
                               const Bytes& file, const OpenSideFile& open) {
  std::vector<std::string_view> pieces;
  std::vector<std::int64_t> integers;
  Entries entries;
  bool is_external = false;
  for (const Field& field : fields) {
    if (field.number == raw_data || field.number == float_data || field.number == double_data) {
      pieces.push_back(field.bytes);
    } else if (field.number == int32_data || field.number == int64_data ||
               field.number == uint64_data) {
      field.append_integers(integers);
    } else if (field.number == external_data) {
      entries[field_of(field.bytes, 1).bytes] = field_of(field.bytes, 2).bytes;
    }
    is_external = field.number == data_location ? field.value == 1 : is_external;
  }
  if (is_external) {
    return external(std::move(type), std::move(entries), open);
  }
  if (pieces.size() == 1) {
    check_size(type, pieces[0].size());
    return std::make_shared<const graph::Constant>(
        graph::Constant{std::move(type), std::as_bytes(std::span{pieces[0]}), file});
  }
  // Narrow integers, and the bits of 16-bit floats, are the low bytes of a wider integer.
  for (const std::int64_t& integer : integers) {
    pieces.emplace_back(reinterpret_cast<const char*>(&integer), graph::host_bytes(type.dtype));
  }
  std::vector<std::byte> bytes;
  for (const std::string_view piece : pieces) {
    const auto more = std::as_bytes(std::span{piece});
    bytes.insert(bytes.end(), more.begin(), more.end());
  }
  check_size(type, bytes.size());
  return graph::make_constant(std::move(type), std::move(bytes));
}

}  // namespace

Tensor read_tensor(std::string_view message, const Bytes& file, const OpenSideFile& open) {
  const std::vector<Field> fields = fields_of(message);
  Tensor tensor;
  for (const Field& field : fields) {
    tensor.name = field.number == name ? field.bytes : tensor.name;
    tensor.type_code = field.number == data_type ? field.integer() : tensor.type_code;
  }
  try {
    if (const auto dtype = graph::host_type(tensor.type_code)) {
      tensor.constant = constant_of(fields, {*dtype, shape_of(fields)}, file, open);
    } else if (tensor.type_code == uint4_code || tensor.type_code == int4_code) {
      const graph::TensorType type{tensor.type_code == int4_code ? DType::int8 : DType::uint8,
                                   shape_of(fields)};
      const Shape pairs{(element_count(type.shape) + 1) / 2};
      tensor.constant =
          graph::from_nibbles(constant_of(fields, {DType::uint8, pairs}, file, open), type);
    }
  } catch (const Error& error) {
    throw prefixed(fmt::format("tensor {:.100?}", tensor.name), error);
  }
  return tensor;
}

}  // namespace wgk::onnx
