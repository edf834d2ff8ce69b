#include "core/options.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/names.hpp"

namespace wgk {
namespace {

void expect(bool holds, std::string_view name, std::string_view kind, const Json& json) {
  if (!holds) {
    fail(ErrorCode::invalid_argument, "{}: expected {}, not {}", name, kind,
         to_string(to_value(json)));
  }
}

}  // namespace

JsonOptions::JsonOptions(const Json& json) : json_(json) {
  expect(json.is_object(), "options", "an object", json);
}

const Json* JsonOptions::find(const char* name) {
  known_.emplace_back(name);
  const auto found = json_.find(name);
  return found == json_.end() || found->is_null() ? nullptr : &*found;
}

void JsonOptions::finish() const {
  for (const auto& entry : json_.items()) {
    if (std::ranges::count(known_, entry.key()) == 0) {
      throw Error(ErrorCode::invalid_argument, unknown_name("option", entry.key(), known_));
    }
  }
}

void JsonOptions::take(const char* name, const Json& json, bool& option) {
  expect(json.is_boolean(), name, "true or false", json);
  json.get_to(option);
}
void JsonOptions::take(const char* name, const Json& json, std::int64_t& option) {
  expect(std::holds_alternative<std::int64_t>(to_value(json).data()), name, "a whole number", json);
  json.get_to(option);
}
void JsonOptions::take(const char* name, const Json& json, std::uint64_t& option) {
  expect(json.is_number_unsigned(), name, "a whole number from 0", json);
  json.get_to(option);
}
void JsonOptions::take(const char* name, const Json& json, double& option) {
  expect(json.is_number(), name, "a number", json);
  json.get_to(option);
}
void JsonOptions::take(const char* name, const Json& json, std::string& option) {
  expect(json.is_string(), name, "text", json);
  json.get_to(option);
}
void JsonOptions::take(const char* name, const Json& json, Values& option) {
  expect(json.is_object(), name, "an object", json);
  for (const auto& entry : json.items()) {
    option.emplace(entry.key(), to_value(entry.value()));
  }
}

std::vector<const Json*> JsonOptions::items(const char* name, const Json& json) {
  std::vector<const Json*> all;
  expect(json.is_array(), name, "a list", json);
  for (const Json& item : json) {
    all.push_back(&item);
  }
  return all;
}

}  // namespace wgk
