#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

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

constexpr std::array<TypeName, 13> type_names{{{"F64", std::nullopt},
                                               {"F32", DType::float32},
                                               {"F16", DType::float16},
                                               {"BF16", DType::bfloat16},
                                               {"I8", DType::int8},
                                               {"I16", DType::int16},
                                               {"I32", DType::int32},
                                               {"I64", DType::int64},
                                               {"U8", DType::uint8},
                                               {"U16", DType::uint16},
                                               {"U32", DType::uint32},
                                               {"U64", DType::uint64},
                                               {"BOOL", DType::boolean}}};

/// A tensor as the header lists it. Its bytes count from the end of the header.
struct Entry {
  std::string name;
  std::string type;
  Shape shape;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

Json read_header(Source& source, std::uint64_t length) {
  const std::string start = source.text(length_bytes, 1, "the header");
  if (start.find_first_of("{ \t\r\n") != 0) {
    source.refuse("not a safetensors file");
  }
  source.limit("the header's length", length, max_safetensors_header_bytes);
  Json header = parse_json(source.text(length_bytes, length, "the header"), source.name(),
                           ErrorCode::invalid_file);
  if (!header.is_object()) {
    source.refuse("not a safetensors file");
  }
  return header;
}

std::optional<Shape> counts(const Json& entry, const char* key) {
  const auto found = entry.find(key);
  if (found == entry.end() || !found->is_array() ||
      !std::ranges::all_of(*found, &Json::is_number_unsigned)) {
    return std::nullopt;
  }
  return found->get<Shape>();
}

/// The first number in a type's name, as in BF16 or F8_E4M3. 0 if it has none.
std::uint64_t bits_of(std::string_view type) {
  std::uint8_t bits = type == "BOOL" ? 8 : 0;
  const std::size_t digits = std::min(type.find_first_of("0123456789"), type.size());
  std::from_chars(type.data() + digits, type.data() + type.size(), bits);
  return bits;
}

Entry read_entry(const Source& source, const std::string& name, const Json& json) {
  const std::optional<Shape> shape = counts(json, "shape");
  const std::optional<Shape> range = counts(json, "data_offsets");
  if (!shape || !range || range->size() != 2 || range->front() < 0 ||
      range->back() < range->front() || !json.contains("dtype") || !json["dtype"].is_string() ||
      bits_of(json["dtype"].get<std::string>()) == 0) {
    source.refuse(fmt::format("tensor {:?} lacks a valid dtype, shape or data_offsets", name));
  }
  Entry entry{name, json["dtype"].get<std::string>(), *shape,
              static_cast<std::uint64_t>(range->front()),
              static_cast<std::uint64_t>(range->back())};
  const std::uint64_t count = stored_bytes(source, {DType::uint8, *shape});
  const std::uint64_t bits = count * bits_of(entry.type);
  if (bits % 8 != 0 || bits / 8 != entry.end - entry.begin) {
    source.refuse(fmt::format("tensor {:?} of shape {} needs {} bytes, but its offsets span {}",
                              name, to_string(*shape), static_cast<double>(bits) / 8,
                              entry.end - entry.begin));
  }
  return entry;
}

std::vector<Entry> read_entries(const Source& source, const Json& header) {
  std::vector<Entry> entries;
  for (const auto& [name, json] : header.get_ref<const Json::object_t&>()) {
    if (name != "__metadata__") {
      entries.push_back(read_entry(source, name, json));
    } else if (!json.is_null() &&
               !(json.is_object() && std::ranges::all_of(json, &Json::is_string))) {
      source.refuse("__metadata__ must be an object of strings");
    }
  }
  return entries;
}

/// The format gives each byte after the header to exactly one tensor.
void check_layout(const Source& source, std::vector<Entry> entries, std::uint64_t data_offset) {
  std::ranges::sort(entries, {},
                    [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  std::uint64_t covered = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != covered) {
      source.refuse(fmt::format(
          "tensor {:?} {}: it starts at byte {} of the data, not {}", entry.name,
          entry.begin < covered ? "overlaps another" : "follows a gap", entry.begin, covered));
    }
    covered = entry.end;
  }
  source.require(data_offset, covered, "the data");
  if (const std::uint64_t spare = source.size() - data_offset - covered; spare != 0) {
    source.refuse(fmt::format("the last {} bytes belong to no tensor", spare));
  }
}

const Entry& choose(const Source& source, const std::vector<Entry>& entries,
                    std::string_view name) {
  if (const auto found = std::ranges::find(entries, name, &Entry::name); found != entries.end()) {
    return *found;
  }
  if (entries.empty()) {
    source.refuse("the file holds no tensor");
  }
  if (!name.empty()) {
    std::vector<std::string> names(entries.size());
    std::ranges::transform(entries, names.begin(), &Entry::name);
    source.refuse(unknown_name("tensor", name, names));
  }
  if (entries.size() > 1) {
    source.refuse(fmt::format("the file holds {} tensors; name one, as in {}:{}", entries.size(),
                              source.name(), entries.front().name));
  }
  return entries.front();
}

/// With offsets from the start of the file.
std::vector<Entry> checked_entries(Source& source) {
  source.refuse_if_pointer();
  const std::uint64_t length = source.length_field(0, length_bytes);
  std::vector<Entry> entries = read_entries(source, read_header(source, length));
  const std::uint64_t data_offset = length_bytes + length;
  check_layout(source, entries, data_offset);
  for (Entry& entry : entries) {
    entry.begin += data_offset;
    entry.end += data_offset;
  }
  return entries;
}

HostTensor read_from(Source source, std::string_view wanted, const ReadOptions& options) {
  const std::vector<Entry> entries = checked_entries(source);
  const Entry& entry = choose(source, entries, wanted);
  const auto found = std::ranges::find(type_names, entry.type, &TypeName::name);
  if (found == type_names.end()) {
    source.refuse(
        fmt::format("tensor {:?} has type {:?}, which is not supported", entry.name, entry.type));
  }
  return load(source, {.dtype = found->dtype, .shape = entry.shape, .offset = entry.begin},
              options);
}

}  // namespace

HostTensor read_safetensor(const std::filesystem::path& path, std::string_view name,
                           const ReadOptions& options) {
  return read_from(Source(path), name, options);
}

std::vector<ListedTensor> list_safetensors(const std::filesystem::path& path) {
  Source source(path);
  std::vector<ListedTensor> tensors;
  for (const Entry& entry : checked_entries(source)) {
    const auto found = std::ranges::find(type_names, entry.type, &TypeName::name);
    tensors.push_back({entry.name, entry.type,
                       found == type_names.end() ? std::nullopt : found->dtype, entry.shape,
                       entry.begin});
  }
  return tensors;
}

HostTensor parse_safetensor(std::string_view bytes, std::string_view file, std::string_view name,
                            const ReadOptions& options) {
  return read_from(Source(bytes, file), name, options);
}

}  // namespace wgk::io
