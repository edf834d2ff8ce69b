#include "outline.hpp"

#include <climits>

#include "core/fail.hpp"
#include "onnx/wire.hpp"

namespace wgk::web {
namespace {

using Form = onnx::Field::Form;

// Fields of ModelProto, GraphProto and TensorProto.
constexpr std::uint64_t graph = 7;
constexpr std::uint64_t initializer = 5;
constexpr std::uint64_t raw_data = 9;
constexpr std::uint64_t external_data = 13;
constexpr std::uint64_t data_location = 14;

constexpr std::uint64_t large = 1U << 16U;
constexpr std::uint64_t two_varints = 20;

std::string varint(std::uint64_t value) {
  return value < 0x80 ? std::string(1, static_cast<char>(value))
                      : static_cast<char>(value | 0x80U) + varint(value >> 7U);
}

std::string wrapped(std::uint64_t number, const std::string& body) {
  return varint(number << 3U | static_cast<unsigned>(Form::bytes)) + varint(body.size()) + body;
}

}  // namespace

std::string Outline::text(std::uint64_t start, std::uint64_t end) const {
  if (end - start > INT_MAX) {
    fail(ErrorCode::limit_exceeded, "it has a part of {} bytes, over the limit of {}", end - start,
         INT_MAX);
  }
  std::string bytes(end - start, ' ');
  file_.read(start, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

Outline::Field Outline::field_at(std::uint64_t start, std::uint64_t limit) const {
  const std::string head = text(start, std::min(limit, start + two_varints));
  std::string_view rest = head;
  const onnx::Head taken = onnx::take_head(rest);
  const std::uint64_t body = start + head.size() - rest.size();
  onnx::check_room(taken.size, limit - body);
  return {taken.field.form == Form::bytes ? taken.field.number : 0, start, body, body + taken.size};
}

std::string Outline::without_data(const Field& tensor) const {
  const auto entry = [](const std::string& key, const std::string& value) {
    return wrapped(external_data, wrapped(1, key) + wrapped(2, value));
  };
  std::string kept;
  std::string reference;
  for (Field field{.end = tensor.body}; field.end < tensor.end;) {
    field = field_at(field.end, tensor.end);
    if (field.number == raw_data && field.end - field.body > large) {
      reference = entry("location", name_) + entry("offset", std::to_string(field.body)) +
                  entry("length", std::to_string(field.end - field.body)) +
                  varint(data_location << 3U) + varint(1);
    } else {
      kept += text(field.start, field.end);
    }
  }
  return wrapped(initializer, kept + reference);
}

onnx::Bytes Outline::finish() {
  while (at_ < file_.size) {
    const bool in_graph = graph_end_ != 0;
    const Field field = field_at(at_, in_graph ? graph_end_ : file_.size);
    if (!in_graph && field.number == graph) {
      graph_end_ = field.end;
      at_ = field.body;
    } else {
      (in_graph ? graph_ : *model_) +=
          in_graph && field.number == initializer ? without_data(field) : text(at_, field.end);
      at_ = field.end;
    }
    if (at_ == graph_end_) {
      *model_ += wrapped(graph, std::exchange(graph_, {}));
      graph_end_ = 0;
    }
  }
  return model_;
}

}  // namespace wgk::web
