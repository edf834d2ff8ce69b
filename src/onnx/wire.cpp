#include "onnx/wire.hpp"

#include "core/fail.hpp"

namespace wgk::onnx {
namespace {

[[noreturn]] void refuse_garbled() {
  fail(ErrorCode::invalid_file, "it is garbled, or is no ONNX file");
}

std::string_view take(std::string_view& rest, std::uint64_t count) {
  check_room(count, rest.size());
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

std::uint64_t take_varint(std::string_view& rest) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(rest, 1).front());
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) {
      return value;
    }
  }
  refuse_garbled();
}

}  // namespace

void Field::append_integers(std::vector<std::int64_t>& integers) const {
  if (form == Form::varint) {
    integers.push_back(integer());
  }
  for (std::string_view rest = bytes; !rest.empty();) {
    integers.push_back(static_cast<std::int64_t>(take_varint(rest)));
  }
}

void check_room(std::uint64_t needed, std::uint64_t left) {
  if (needed > left) {
    fail(ErrorCode::invalid_file, "it is cut short, by {} bytes at least, or is no ONNX file",
         needed - left);
  }
}

Head take_head(std::string_view& rest) {
  const std::uint64_t tag = take_varint(rest);
  const Field field{tag >> 3U, static_cast<Field::Form>(tag & 7U)};
  if (field.number != 0) {
    switch (field.form) {
      case Field::Form::varint:
        return {{field.number, field.form, take_varint(rest)}};
      case Field::Form::fixed64:
        return {field, 8};
      case Field::Form::bytes:
        return {field, take_varint(rest)};
      case Field::Form::fixed32:
        return {field, 4};
    }
  }
  refuse_garbled();
}

std::vector<Field> fields_of(std::string_view message) {
  std::vector<Field> fields;
  while (!message.empty()) {
    const Head head = take_head(message);
    fields.emplace_back(head.field).bytes = take(message, head.size);
  }
  return fields;
}

Field field_of(std::string_view message, std::uint64_t number) {
  Field found;
  for (const Field& field : fields_of(message)) {
    found = field.number == number ? field : found;
  }
  return found;
}

}  // namespace wgk::onnx
