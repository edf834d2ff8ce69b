#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "io/source.hpp"

namespace wgk::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

struct TypeCode {
  std::string_view code;
  std::optional<DType> dtype;
};

constexpr std::array<TypeCode, 12> type_codes{{{"f2", DType::float16},
                                               {"f4", DType::float32},
                                               {"f8", std::nullopt},
                                               {"i1", DType::int8},
                                               {"i2", DType::int16},
                                               {"i4", DType::int32},
                                               {"i8", DType::int64},
                                               {"u1", DType::uint8},
                                               {"u4", DType::uint32},
                                               {"u8", DType::uint64},
                                               {"u2", DType::uint16},
                                               {"b1", DType::boolean}}};

std::string_view name_of_unsupported(std::string_view code) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> names{
      {{"u2", "uint16"},
       {"f", "long double"},
       {"c", "complex"},
       {"O", "Python objects"},
       {"U", "text"},
       {"S", "text"},
       {"M", "dates"},
       {"V", "raw bytes"}}};
  for (const auto& [prefix, name] : names) {
    if (code.starts_with(prefix)) {
      return name;
    }
  }
  return "unknown";
}

/// Reads the Python dictionary `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  HeaderParser(const Source& source, std::string_view text) : source_(source), rest_(text) {}

  StoredTensor parse() {
    std::set<std::string_view> keys;
    expect("{");
    items_until("}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (!keys.insert(key).second) {
        damaged("each key once");
      }
      member(key);
    });
    if (keys.size() != 3) {
      damaged("descr, fortran_order and shape");
    }
    return stored_;
  }

 private:
  [[noreturn]] void damaged(std::string_view wanted) const {
    source_.refuse(fmt::format("the .npy header is damaged: expected {}", wanted));
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      damaged(token);
    }
  }

  void items_until(std::string_view closer, const auto& item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) {
        expect(closer);
        return;
      }
    }
  }

  std::string_view quoted() {
    const bool single = accept("'");
    const std::size_t end =
        single || accept("\"") ? rest_.find(single ? '\'' : '"') : std::string_view::npos;
    if (end == std::string_view::npos) {
      damaged("a string");
    }
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::int64_t dimension() {
    skip_space();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{}) {
      damaged("a dimension");
    }
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2 wrote long integers so.
    return value;
  }

  void element_type() {
    if (accept("[")) {
      source_.refuse("a structured array is not a tensor; save one of its fields");
    }
    const std::string_view descr = quoted();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto found = std::ranges::find(type_codes, code, &TypeCode::code);
    if (found == type_codes.end()) {
      source_.refuse(fmt::format("the element type {:?} ({}) is not supported", descr.substr(0, 32),
                                 name_of_unsupported(code)));
    }
    stored_.dtype = found->dtype;
    stored_.big_endian = descr.starts_with('>');
  }

  void member(std::string_view key) {
    if (key == "descr") {
      element_type();
    } else if (key == "fortran_order") {
      stored_.column_major = accept("True");
      if (!stored_.column_major) {
        expect("False");
      }
    } else if (key == "shape") {
      expect("(");
      items_until(")", [&] { stored_.shape.push_back(dimension()); });
    } else {
      damaged("descr, fortran_order or shape");
    }
  }

  const Source& source_;
  std::string_view rest_;
  StoredTensor stored_;
};

HostTensor read_from(Source source, const ReadOptions& options) {
  source.refuse_if_pointer();
  const std::string start = source.text(0, std::min<std::uint64_t>(source.size(), 8), "the start");
  if (start.starts_with("PK")) {
    source.refuse(
        "this is a zip archive, such as an .npz; unzip it and give one of its .npy files");
  }
  if (start.size() < 8 || !start.starts_with(magic)) {
    source.refuse(start.empty() ? "the file is empty" : "not a .npy file");
  }
  const int version = static_cast<unsigned char>(start[magic.size()]);
  if (version < 1 || version > 3) {
    source.refuse(fmt::format(".npy version {} is not supported, only 1 to 3", version));
  }
  const std::size_t field_bytes = version == 1 ? 2 : 4;
  const std::uint64_t length = source.length_field(start.size(), field_bytes);
  source.limit("the header's length", length, max_npy_header_bytes);
  const std::string header = source.text(start.size() + field_bytes, length, "the header");
  StoredTensor stored = HeaderParser(source, header).parse();
  stored.offset = start.size() + field_bytes + length;
  return load(source, stored, options);
}

}  // namespace

HostTensor read_npy(const std::filesystem::path& path, const ReadOptions& options) {
  return read_from(Source(path), options);
}

HostTensor parse_npy(std::string_view bytes, std::string_view file, const ReadOptions& options) {
  return read_from(Source(bytes, file), options);
}

std::string npy_header(DType dtype, const Shape& shape) {
  const auto found = std::ranges::find(type_codes, std::optional(dtype), &TypeCode::dtype);
  if (found == type_codes.end()) {
    fail(ErrorCode::invalid_argument, "a .npy file cannot hold {}", to_string(dtype));
  }
  if (shape.size() > max_rank) {
    fail(ErrorCode::limit_exceeded, "a .npy file cannot hold rank {}", shape.size());
  }
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 size_of(dtype) == 1 ? '|' : '<', found->code,
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // The format pads the header, newline included, so that the data is aligned.
  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble_bytes = 10;
  text.append(alignment - 1 - ((preamble_bytes + text.size()) % alignment), ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xFFU),
                                       static_cast<char>(text.size() >> 8U)};
  return std::string(magic) + version_and_length + text;
}

void stage_npy(StagedFiles& files, const std::filesystem::path& path, const HostTensor& tensor) {
  if (tensor.dtype == DType::bfloat16) {
    stage_npy(files, path, cast(tensor, DType::float32));
    return;
  }
  const std::string header = npy_header(tensor.dtype, tensor.shape);
  const std::span<const char> data = elements<char>(tensor);
  const std::array<std::string_view, 2> parts{header, {data.data(), data.size()}};
  files.add(path, parts);
}

}  // namespace wgk::io
