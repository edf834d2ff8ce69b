#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/names.hpp"
#include "io/source.hpp"

namespace wgk::io {
namespace {

constexpr std::size_t length_bytes = 8;

struct TypeName {
  std::string_view name;
  std::optional<DType> dtype;
};

constexpr std::array<TypeName, 12> type_names{{{"F64", std::nullopt},
                                               {"F32", DType::float32},
                                               {"F16", DType::float16},
                                               {"BF16", DType::bfloat16},
                                               {"I8", DType::int8},
                                               {"I16", DType::int16},
                                               {"I32", DType::int32},
                                               {"I64", DType::int64},
                                               {"U8", DType::uint8},
                                               {"U32", DType::uint32},
                                               {"U64", DType::uint64},
                                               {"BOOL", DType::boolean}}};

Json read_header(Source& source, std::uint64_t length) {
  const std::string start = source.text(0, length_bytes + 1, "the header");
  if (start.back() != '{') {
    source.refuse("not a safetensors file");
  }
  source.limit("the header's length", length, max_safetensors_header_bytes);
  return parse_json(source.text(length_bytes, length, "the header"), source.name(),
                    ErrorCode::invalid_file);
}

std::string choose_name(const Source& source, const Json& header, std::string_view name) {
  std::vector<std::string> names;
  for (const auto& member : header.items()) {
    if (member.key() != "__metadata__") {
      names.push_back(member.key());
    }
  }
  if (std::ranges::find(names, name) != names.end()) {
    return std::string(name);
  }
  if (names.empty()) {
    source.refuse("the file holds no tensor");
  }
  if (!name.empty()) {
    source.refuse(unknown_name("tensor", name, names));
  }
  if (names.size() > 1) {
    source.refuse(fmt::format("the file holds {} tensors; name one, as in {}:{}", names.size(),
                              source.name(), names.front()));
  }
  return names.front();
}

std::optional<Shape> counts(const Json& entry, const char* key) {
  const auto found = entry.find(key);
  if (found == entry.end() || !found->is_array() ||
      !std::ranges::all_of(*found, &Json::is_number_unsigned)) {
    return std::nullopt;
  }
  return found->get<Shape>();
}

HostTensor read_from(Source source, std::string_view wanted, const ReadOptions& options) {
  source.refuse_if_pointer();
  const std::uint64_t length = source.length_field(0, length_bytes);
  const Json header = read_header(source, length);
  const std::string name = choose_name(source, header, wanted);
  const Json& entry = header.at(name);
  const std::optional<Shape> shape = counts(entry, "shape");
  const std::optional<Shape> range = counts(entry, "data_offsets");
  if (!shape || !range || range->size() != 2 || range->front() < 0 ||
      range->back() < range->front() || !entry.contains("dtype") || !entry["dtype"].is_string()) {
    source.refuse(fmt::format("tensor {:?} lacks a valid dtype, shape or data_offsets", name));
  }
  const auto type = entry["dtype"].get<std::string>();
  const auto* found = std::ranges::find(type_names, type, &TypeName::name);
  if (found == type_names.end()) {
    source.refuse(fmt::format("tensor {:?} has type {:?}, which is not supported", name, type));
  }
  const StoredTensor stored{
      .dtype = found->dtype,
      .shape = *shape,
      .offset = length_bytes + length + static_cast<std::uint64_t>(range->front())};
  const auto stated = static_cast<std::uint64_t>(range->back() - range->front());
  if (const std::uint64_t needed = stored_bytes(source, stored); needed != stated) {
    source.refuse(fmt::format("tensor {:?} of shape {} needs {} bytes, but its offsets span {}",
                              name, to_string(*shape), needed, stated));
  }
  return load(source, stored, options);
}

}  // namespace

HostTensor read_safetensor(const std::filesystem::path& path, std::string_view name,
                           const ReadOptions& options) {
  return read_from(Source(path), name, options);
}

HostTensor parse_safetensor(std::string_view bytes, std::string_view file, std::string_view name,
                            const ReadOptions& options) {
  return read_from(Source(bytes, file), name, options);
}

}  // namespace wgk::io
