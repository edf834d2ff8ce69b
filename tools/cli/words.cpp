#include "cli/words.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/options.hpp"
#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/names.hpp"
#include "core/storage.hpp"

namespace wgk::cli {

std::pair<std::string, std::string> split_assignment(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    throw UsageError(fmt::format("expected NAME=VALUE, not \"{}\"", word));
  }
  return {std::string(word.substr(0, equals)), std::string(word.substr(equals + 1))};
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

DType parse_type(std::string_view name) {
  if (const std::optional<DType> dtype = parse_dtype(name)) {
    return *dtype;
  }
  if (name == "float64") {
    fail(ErrorCode::unsupported, "WebGPU has no float64; use float32");
  }
  throw Error(ErrorCode::invalid_argument, unknown_name("type", name, dtype_names()));
}

Value parse_value(std::string_view name, std::string_view text) {
  if (const auto integer = parse_number<std::int64_t>(text)) {
    return *integer;
  }
  if (const auto real = parse_number<double>(text)) {
    return *real;
  }
  if (text == "true" || text == "false") {
    return text == "true";
  }
  if (text.find_first_of("[{\"") == 0) {
    return to_value(parse_json(text, name, ErrorCode::invalid_argument));
  }
  return std::string(text);
}

TunableLists parse_tunable_lists(const std::vector<std::string>& words,
                                 std::span<const package::PackagePtr> packages) {
  std::set<std::string> known;
  for (const package::PackagePtr& package : packages) {
    const std::vector<std::string> names = tunable_names(package->manifest());
    known.insert(names.begin(), names.end());
  }
  TunableLists lists;
  for (const std::string& word : words) {
    const auto [name, text] = split_assignment(word);
    if (!known.contains(name)) {
      throw Error(ErrorCode::invalid_argument,
                  unknown_name("tunable", name, {known.begin(), known.end()}));
    }
    for (const std::string_view part : split(text, ',')) {
      lists[name].push_back(parse_value(name, part));
    }
  }
  return lists;
}

Values parse_tunables(const std::vector<std::string>& words,
                      std::span<const package::PackagePtr> packages) {
  Values tunables;
  for (const auto& [name, values] : parse_tunable_lists(words, packages)) {
    if (values.size() > 1) {
      throw UsageError(fmt::format("--tunable {} takes one value; wgk bench takes lists", name));
    }
    tunables[name] = values.front();
  }
  return tunables;
}

std::vector<std::string> tunable_names(const package::Manifest& manifest) {
  std::vector<std::string> names = package::names_of(manifest.tunables);
  for (const package::Variant& variant : manifest.variants) {
    for (const package::Tunable& tunable : variant.tunables) {
      names.push_back(tunable.name);
    }
  }
  return names;
}

void keep_those_with_variant(std::vector<package::PackagePtr>& packages, const std::string& id) {
  if (id.empty()) {
    return;
  }
  std::set<std::string> known;
  std::erase_if(packages, [&](const package::PackagePtr& package) {
    bool found = false;
    for (const package::Variant& variant : package->manifest().variants) {
      known.insert(variant.id);
      found = found || variant.id == id;
    }
    return !found;
  });
  if (packages.empty()) {
    throw Error(ErrorCode::invalid_argument,
                unknown_name("variant", id, {known.begin(), known.end()}));
  }
}

}  // namespace wgk::cli
