#include "cli/tensor_word.hpp"

#include <zip.h>

#include <filesystem>
#include <memory>

#include "cli/tensor_text.hpp"
#include "cli/words.hpp"
#include "core/fail.hpp"
#include "core/names.hpp"

namespace wgk::cli {
namespace {

constexpr std::string_view random_prefix = "random:";
// No device binds more, and a small archive can claim any size.
constexpr std::uint64_t max_npz_bytes = std::uint64_t{4} << 30U;

bool is_inline(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  return (start != std::string_view::npos && text[start] == '[' && !text.ends_with(".npy")) ||
         parse_number<double>(text);
}

HostTensor read_npz_array(const std::string& file, const std::string& name,
                          const io::ReadOptions& options) {
  std::vector<std::string> names;
  for (const auto& [key, bytes] : read_npz(file)) {
    if (key == name) {
      return io::parse_npy(bytes, fmt::format("{}:{}", file, name), options);
    }
    names.push_back(key);
  }
  fail(ErrorCode::invalid_file, "{}: {}", file, unknown_name("array", name, names));
}

}  // namespace

bool is_file(std::string_view text) {
  std::error_code ignored;
  const auto status = std::filesystem::status(text, ignored);
  return std::filesystem::exists(status) && !std::filesystem::is_directory(status);
}

plan::TensorType parse_tensor_type(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    fail(ErrorCode::invalid_argument, "expected a type and a shape, as in float32:2x3, not \"{}\"",
         text);
  }
  plan::TensorType type{.dtype = parse_type(text.substr(0, colon))};
  const std::string_view shape = text.substr(colon + 1);
  for (const std::string_view part : split(shape, 'x')) {
    if (const auto length = parse_number<std::int64_t>(part); length && *length >= 0) {
      type.shape.push_back(*length);
    } else if (!shape.empty()) {
      fail(ErrorCode::invalid_argument, "\"{}\" is not a shape such as 2x3", shape);
    }
  }
  element_count(type.shape);
  return type;
}

std::optional<plan::TensorType> random_type(std::string_view text) {
  return text.starts_with(random_prefix) && !is_file(text)
             ? std::optional(parse_tensor_type(text.substr(random_prefix.size())))
             : std::nullopt;
}

// A file that exists comes first, so that any name works, whatever it looks like.
HostTensor read_tensor(std::string_view text, const io::ReadOptions& options, DType listed) {
  if (is_file(text)) {
    return text.ends_with(".safetensors") ? io::read_safetensor(text, "", options)
                                          : io::read_npy(text, options);
  }
  if (is_inline(text)) {
    return parse_tensor(options.cast.value_or(listed), text);
  }
  const std::string_view head = text.substr(0, text.find(':'));
  const std::string_view tail = text.substr(std::min(head.size() + 1, text.size()));
  if (head != text && (parse_dtype(head) || (is_inline(tail) && !is_file(head) &&
                                             head.find_first_of("./") == std::string_view::npos))) {
    return parse_tensor(parse_type(head), tail);
  }
  for (std::size_t colon = text.rfind(':'); colon != std::string_view::npos && colon > 0;
       colon = text.rfind(':', colon - 1)) {
    if (is_file(text.substr(0, colon))) {
      const std::string file(text.substr(0, colon));
      const std::string name(text.substr(colon + 1));
      return file.ends_with(".npz") ? read_npz_array(file, name, options)
                                    : io::read_safetensor(file, name, options);
    }
  }
  fail(ErrorCode::invalid_file,
       "there is no file \"{}\", nor is that a tensor such as [1,2,3] or random:float32:2x3{}",
       text, path_suggestion(head));
}

std::map<std::string, std::string> read_npz(const std::string& path) {
  const std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) {
    fail(ErrorCode::invalid_file, "cannot read {}: {}", path,
         is_file(path) ? "it is cut short, or is no .npz file"
                       : "there is no such file" + path_suggestion(path));
  }
  std::map<std::string, std::string> arrays;
  std::uint64_t total = 0;
  zip_stat_t entry;
  for (zip_uint64_t index = 0; zip_stat_index(archive.get(), index, 0, &entry) == 0; ++index) {
    total += std::min<std::uint64_t>(entry.size, max_npz_bytes + 1);
    if (total > max_npz_bytes) {
      fail(ErrorCode::limit_exceeded, "{} holds over {} bytes", path, max_npz_bytes);
    }
    const std::string_view name = entry.name;
    std::string& bytes = arrays[std::string(name.substr(0, name.rfind(".npy")))];
    // Asking for a byte too many makes libzip reach the end, where it checks the CRC.
    bytes.resize(entry.size + 1);
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(archive.get(), index, 0), zip_fclose);
    if (!file ||
        std::cmp_not_equal(zip_fread(file.get(), bytes.data(), bytes.size()), entry.size) ||
        zip_fread(file.get(), &bytes.back(), 1) != 0) {
      fail(ErrorCode::invalid_file, "cannot read {}: its {:.100?} is damaged", path, name);
    }
    bytes.pop_back();
  }
  return arrays;
}

}  // namespace wgk::cli
