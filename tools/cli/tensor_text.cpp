#include "cli/tensor_text.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/words.hpp"
#include "core/elements.hpp"
#include "core/fail.hpp"
#include "io/tensor_file.hpp"

namespace wgk::cli {
namespace {

/// Splits nested lists into their shape and the text of their elements.
class ListReader {
 public:
  explicit ListReader(std::string_view text) : rest_(text) {
    read_item(0);
    skip_spaces();
    if (!rest_.empty()) {
      unexpected("the end");
    }
  }

  Shape shape;
  std::vector<std::string_view> elements;

 private:
  static constexpr std::int64_t unknown = -1;

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(char symbol) {
    skip_spaces();
    const bool found = rest_.starts_with(symbol);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    fail(ErrorCode::invalid_argument, "expected {}, but found {}", wanted,
         rest_.empty() ? "the end; a list with spaces needs quotes"
                       : fmt::format("\"{:.20}\"", rest_));
  }

  [[noreturn]] static void ragged() {
    fail(ErrorCode::invalid_argument, "the lists mix numbers and lists at one depth");
  }

  void read_item(std::size_t depth) {
    if (take('[')) {
      read_list(depth);
      return;
    }
    const std::string_view element = rest_.substr(0, rest_.find_first_of(",[] \t\r\n"));
    if (element.empty()) {
      unexpected("a number or a list");
    }
    if (depth != shape.size()) {
      ragged();
    }
    elements.push_back(element);
    rest_.remove_prefix(element.size());
  }

  void read_list(std::size_t depth) {
    if (depth == shape.size()) {
      if (!elements.empty()) {
        ragged();
      }
      if (depth == io::max_rank) {
        fail(ErrorCode::limit_exceeded, "lists are nested more than {} deep", io::max_rank);
      }
      shape.push_back(unknown);
    }
    std::int64_t length = 0;
    for (; !take(']'); ++length) {
      read_item(depth + 1);
      if (!take(',') && !rest_.starts_with(']')) {
        unexpected("\",\" or \"]\"");
      }
    }
    if (shape[depth] != unknown && shape[depth] != length) {
      fail(ErrorCode::invalid_argument, "the lists along axis {} have lengths {} and {}", depth,
           shape[depth], length);
    }
    shape[depth] = length;
  }

  std::string_view rest_;
};

template <class T>
std::optional<T> parse_element(std::string_view text) {
  if constexpr (std::same_as<T, bool>) {
    const bool value = text == "true" || text == "1";
    return value || text == "false" || text == "0" ? std::optional(value) : std::nullopt;
  } else if constexpr (FloatElement<T>) {
    const std::optional<double> value = parse_number<double>(text);
    if (!value || (std::isfinite(*value) && std::isinf(to_double(from_double<T>(*value))))) {
      return std::nullopt;
    }
    return from_double<T>(*value);
  } else {
    return parse_number<T>(text);
  }
}

std::string rounded_text(const HostTensor& tensor, std::size_t index) {
  const double value = element_as_double(tensor, index);
  // The sign of a NaN means nothing, and differs between devices.
  if (std::isnan(value)) {
    return "nan";
  }
  if (!is_float(tensor.dtype) || std::isinf(value)) {
    return element_text(tensor, index);
  }
  const bool plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e8);
  return plain ? fmt::format("{:.4f}", value) : fmt::format("{:.4e}", value);
}

void append_lists(std::string& text, const HostTensor& tensor, std::size_t axis,
                  std::int64_t position, bool abridge) {
  if (axis == tensor.shape.size()) {
    text += rounded_text(tensor, static_cast<std::size_t>(position));
    return;
  }
  constexpr std::int64_t edge = 3;
  const std::int64_t length = tensor.shape[axis];
  const std::string separator =
      axis + 1 == tensor.shape.size() ? ", " : ",\n" + std::string(axis + 1, ' ');
  text += '[';
  for (std::int64_t i = 0; i < length; ++i) {
    text += i > 0 ? separator : "";
    if (abridge && i == edge && length > 2 * edge) {
      text += "..." + separator;
      i = length - edge;
    }
    append_lists(text, tensor, axis + 1, position * length + i, abridge);
  }
  text += ']';
}

Value element_value(const HostTensor& tensor, std::size_t index) {
  const double value = element_as_double(tensor, index);
  if (tensor.dtype == DType::boolean) {
    return value != 0;
  }
  if (std::isnan(value)) {
    return "NaN";
  }
  if (std::isinf(value)) {
    return value > 0 ? "Infinity" : "-Infinity";
  }
  if (is_float(tensor.dtype)) {
    return parse_number<double>(element_text(tensor, index)).value_or(value);
  }
  return std::abs(value) < 0x1p53 ? Value(static_cast<std::int64_t>(value))
                                  : Value(element_text(tensor, index));
}

}  // namespace

HostTensor parse_tensor(DType dtype, std::string_view text) {
  const ListReader reader(text);
  HostTensor tensor = zeros(dtype, reader.shape);
  visit_dtype(dtype, [&]<class T>(T) {
    for (std::size_t i = 0; i < reader.elements.size(); ++i) {
      const std::optional<T> element = parse_element<T>(reader.elements[i]);
      if (!element) {
        fail(ErrorCode::invalid_argument, "\"{:.40}\" is not a value of type {}",
             reader.elements[i], to_string(dtype));
      }
      elements<T>(tensor)[i] = *element;
    }
  });
  return tensor;
}

std::string tensor_text(const HostTensor& tensor) {
  constexpr std::int64_t most_shown = 256;
  const std::int64_t count = element_count(tensor.shape);
  if (count == 0) {
    return "[]";
  }
  std::string text;
  append_lists(text, tensor, 0, 0, count > most_shown);
  return text;
}

Value::List tensor_values(const HostTensor& tensor) {
  Value::List values(static_cast<std::size_t>(element_count(tensor.shape)));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = element_value(tensor, i);
  }
  return values;
}

}  // namespace wgk::cli
