#pragma once

#include <charconv>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "package/package.hpp"
#include "wgk/types.hpp"
#include "wgk/value.hpp"

// Reading single words of the command line.
namespace wgk::cli {

/// Splits NAME=VALUE at the first `=`. Anything else is wrong usage.
std::pair<std::string, std::string> split_assignment(std::string_view word);
std::vector<std::string_view> split(std::string_view text, char separator);

/// The number, if all of `text` is one that T holds.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

DType parse_type(std::string_view name);
/// A number, a boolean, a JSON list or object, or else the text itself. `name` is for messages.
Value parse_value(std::string_view name, std::string_view text);

using TunableLists = std::map<std::string, std::vector<Value>, std::less<>>;

/// Each `--tunable NAME=A,B,C`. Every name must be known to one of the packages.
TunableLists parse_tunable_lists(const std::vector<std::string>& words,
                                 std::span<const package::PackagePtr> packages);
/// The same, where each takes one value.
Values parse_tunables(const std::vector<std::string>& words,
                      std::span<const package::PackagePtr> packages);

/// The manifest's tunables and its variants'.
std::vector<std::string> tunable_names(const package::Manifest& manifest);
/// Leaves the packages that have the variant, of which there must be one. "" leaves all.
void keep_those_with_variant(std::vector<package::PackagePtr>& packages, const std::string& id);

}  // namespace wgk::cli
