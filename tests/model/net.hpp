#pragma once

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <random>

#include "../gpu/toys.hpp"
#include "core/elements.hpp"
#include "core/storage.hpp"

namespace wgk::test {

inline std::string varint(std::uint64_t value) {
  return value < 0x80 ? std::string(1, static_cast<char>(value))
                      : static_cast<char>(value | 0x80U) + varint(value >> 7U);
}
inline std::string number_field(std::uint64_t number, std::int64_t value) {
  return varint(number << 3U) + varint(static_cast<std::uint64_t>(value));
}
inline std::string field(std::uint64_t number, const std::string& bytes) {
  return varint(number << 3U | 2U) + varint(bytes.size()) + bytes;
}

template <class T>
HostTensor host(const std::vector<T>& values, Shape shape) {
  const auto bytes = std::as_bytes(std::span{values});
  return {dtype_of<T>, std::move(shape), {bytes.begin(), bytes.end()}};
}

inline HostTensor noise(Shape shape, unsigned seed, DType dtype = DType::float32) {
  std::mt19937 random(seed);
  Floats values(static_cast<std::size_t>(element_count(shape)));
  std::ranges::generate(values, [&] { return static_cast<float>(random() % 2001) / 1000 - 1; });
  return cast(host(values, std::move(shape)), dtype);
}

/// Writes an ONNX file. Each method that makes a value returns its name.
class Net {
 public:
  using Names = std::vector<std::string>;

  /// A dimension of -1 is free.
  std::string input(const std::string& name, const Shape& shape, DType dtype = DType::float32) {
    std::string dimensions;
    for (const std::int64_t size : shape) {
      dimensions += field(1, size < 0 ? field(2, "n") : number_field(1, size));
    }
    graph +=
        field(11, field(1, name) +
                      field(2, field(1, number_field(1, onnx_code(dtype)) + field(2, dimensions))));
    return name;
  }

  static std::string tensor_head(const std::string& name, DType dtype, const Shape& shape) {
    std::string text = field(8, name) + number_field(2, onnx_code(dtype));
    for (const std::int64_t size : shape) {
      text += number_field(1, size);
    }
    return text;
  }

  std::string constant(const HostTensor& tensor) {
    const std::string name = fresh();
    graph += field(
        5, tensor_head(name, tensor.dtype, tensor.shape) +
               field(9, {reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()}));
    return name;
  }
  std::string weight(Shape shape, DType dtype = DType::float32) {
    return constant(noise(std::move(shape), count_, dtype));
  }
  std::string real(float number, DType dtype = DType::float32) {
    return constant(cast(host(Floats{number}, {}), dtype));
  }
  std::string integers(const Longs& numbers) {
    return constant(host(numbers, {std::ssize(numbers)}));
  }

  static std::string attribute(const std::string& name, const Value& value) {
    std::string text = field(1, name);
    if (const auto* integer = std::get_if<std::int64_t>(&value.data())) {
      text += number_field(3, *integer) + number_field(20, 2);
    } else if (const auto* real = std::get_if<double>(&value.data())) {
      text += '\x15' +
              std::string(std::bit_cast<std::array<char, 4>>(static_cast<float>(*real)).data(), 4) +
              number_field(20, 1);
    } else {
      for (const Value& item : std::get<Value::List>(value.data())) {
        text += number_field(8, std::get<std::int64_t>(item.data()));
      }
      text += number_field(20, 7);
    }
    return field(5, text);
  }

  static std::string node(const std::string& op, const Names& inputs, const std::string& output,
                          const Values& attributes = {}) {
    std::string text = field(4, op) + field(2, output);
    for (const std::string& input : inputs) {
      text += field(1, input);
    }
    for (const auto& [name, value] : attributes) {
      text += attribute(name, value);
    }
    return text;
  }

  std::string operator()(const std::string& op, const Names& inputs,
                         const Values& attributes = {}) {
    const std::string name = fresh();
    graph += field(1, node(op, inputs, name, attributes));
    return name;
  }

  /// The outputs declare no type and no shape.
  [[nodiscard]] std::string bytes(const Names& outputs) const {
    std::string whole = graph;
    for (const std::string& output : outputs) {
      whole += field(12, field(1, output));
    }
    return number_field(1, 10) + field(7, whole) + field(8, number_field(2, opset)) + rest;
  }

  [[nodiscard]] ModelFile file(const Names& outputs, const ModelOptions& options = {}) const {
    const std::string text = bytes(outputs);
    return ModelFile::from_bytes(std::as_bytes(std::span{text}), options);
  }

  std::int64_t opset = 23;
  std::string graph;  ///< The fields of GraphProto so far.
  std::string rest;   ///< More fields of ModelProto.

 private:
  std::string fresh() { return fmt::format("v{}", ++count_); }

  unsigned count_ = 0;
};

inline const Device& shared_device() {
  static const Device gpu = new_device();
  return gpu;
}

}  // namespace wgk::test
