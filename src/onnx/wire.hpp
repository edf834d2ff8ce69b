#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// Protocol Buffers' wire format, read in place so that no weight is copied.
namespace wgk::onnx {

struct Field {
  enum class Form { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

  std::uint64_t number = 0;
  Form form = Form::varint;
  std::uint64_t value = 0;  ///< Of a varint.
  std::string_view bytes;   ///< Of any other form.

  [[nodiscard]] std::int64_t integer() const { return static_cast<std::int64_t>(value); }
  /// Those of a repeated field, packed or not.
  void append_integers(std::vector<std::int64_t>& integers) const;
};

/// A field as far as its bytes, and how many of those follow.
struct Head {
  Field field;
  std::uint64_t size = 0;
};

Head take_head(std::string_view& rest);
/// Throws that the file is cut short, if so.
void check_room(std::uint64_t needed, std::uint64_t left);

/// Throws `invalid_file` for a message that is cut short or garbled.
std::vector<Field> fields_of(std::string_view message);
/// The last field with that number, or an empty one.
Field field_of(std::string_view message, std::uint64_t number);

}  // namespace wgk::onnx
