#include "core/device_json.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/names.hpp"

namespace wgk {
namespace {

constexpr int format_version = 1;
constexpr const char* matrix_configs_key = "subgroupMatrixConfigs";
constexpr std::uint64_t max_file_bytes = 1U << 20U;

template <class T>
T whole_number(const Json& json, std::string_view key) {
  constexpr auto largest = static_cast<double>(std::numeric_limits<T>::max());
  if (json.is_number_unsigned() && std::in_range<T>(json.get<std::uint64_t>())) {
    return json.get<T>();
  }
  const double number = json.is_number() ? json.get<double>() : -1;
  if (number < 0 || number >= largest || number != std::floor(number)) {
    fail(ErrorCode::invalid_file, "{} must be a whole number, not {:.40}", key, json.dump());
  }
  return static_cast<T>(number);
}

/// Every member must be one that `model` has, and of its kind.
void check_members(const Json& json, const Json& model, std::string_view kind) {
  std::vector<std::string> names;
  for (const auto& item : model.items()) {
    names.push_back(item.key());
  }
  for (const auto& [key, value] : json.items()) {
    if (!model.contains(key)) {
      throw Error(ErrorCode::invalid_file, unknown_name(kind, key, names));
    }
    const std::string_view wanted = model[key].type_name();
    if (value.type_name() != wanted ||
        (value.is_array() && !std::ranges::all_of(value, &Json::is_string))) {
      fail(ErrorCode::invalid_file, "{} must be a JSON {}{}, not {:.40}", key, wanted,
           model[key].is_array() ? " of strings" : "", value.dump());
    }
    if (value.is_object()) {
      check_members(value, model[key], "limit");
    }
  }
}

std::vector<SubgroupMatrixConfig> parse_matrix_configs(const Json& list) {
  std::vector<SubgroupMatrixConfig> configs;
  for (const Json& json : list) {
    if (!list.is_array() || !json.is_object()) {
      fail(ErrorCode::invalid_file, "{} must be a JSON array of objects", matrix_configs_key);
    }
    check_members(json, to_json(matrix_config_value({})), "key");
    const auto size = [&](const char* key) {
      return whole_number<std::uint32_t>(json.value(key, Json()), key);
    };
    configs.push_back({json.value("componentType", ""), json.value("resultComponentType", ""),
                       size("M"), size("N"), size("K")});
  }
  return configs;
}

}  // namespace

DeviceInfo parse_device(Json json) {
  if (!json.is_object()) {
    throw Error(ErrorCode::invalid_file, "expected an object as wgk devices --json prints");
  }
  if (json.contains("deviceFormat") &&
      whole_number<unsigned>(json["deviceFormat"], "deviceFormat") != format_version) {
    fail(ErrorCode::invalid_file, "deviceFormat is {:.40}, and this wgk reads {}",
         json["deviceFormat"].dump(), format_version);
  }
  DeviceInfo device = DeviceInfo::baseline();
  const Json configs = json.value(matrix_configs_key, Json::array());
  json.erase(matrix_configs_key);
  check_members(json, to_json(device_value(device)), "key");
  device.subgroup_matrix_configs = parse_matrix_configs(configs);
  device.name = json.value("name", device.name);
  device.vendor = json.value("vendor", "");
  device.architecture = json.value("architecture", "");
  device.backend = json.value("backend", "");
  device.driver = json.value("driver", "");
  device.is_software = json.value("isSoftware", false);
  device.subgroup_min_size =
      whole_number<std::uint32_t>(json.value("subgroupMinSize", Json(0U)), "subgroupMinSize");
  device.subgroup_max_size =
      whole_number<std::uint32_t>(json.value("subgroupMaxSize", Json(0U)), "subgroupMaxSize");
  device.features = json.value("features", device.features);
  const std::vector<std::string> known = feature_names();
  for (const std::string& feature : device.features) {
    if (std::ranges::count(known, feature) == 0) {
      throw Error(ErrorCode::invalid_file, unknown_name("feature", feature, known));
    }
  }
  device.wgsl_features = json.value("wgslLanguageFeatures", device.wgsl_features);
  for (const auto& [name, limit] : json.value("limits", std::map<std::string, Json>())) {
    device.limits[name] = whole_number<std::uint64_t>(limit, name);
  }
  return device;
}

std::vector<std::string> feature_names() {
  return {"shader-f16",
          "subgroups",
          "subgroup-size-control",
          "chromium-experimental-subgroup-matrix",
          "timestamp-query",
          "texture-formats-tier1",
          "texture-formats-tier2"};
}

Value::Record matrix_config_value(const SubgroupMatrixConfig& config) {
  return {{"componentType", config.component_type},
          {"resultComponentType", config.result_component_type},
          {"M", config.m},
          {"N", config.n},
          {"K", config.k}};
}

Value device_value(const DeviceInfo& device) {
  Value::Record record{{"deviceFormat", format_version},
                       {"name", device.name},
                       {"vendor", device.vendor},
                       {"architecture", device.architecture},
                       {"backend", device.backend},
                       {"driver", device.driver},
                       {"isSoftware", device.is_software},
                       {"subgroupMinSize", device.subgroup_min_size},
                       {"subgroupMaxSize", device.subgroup_max_size},
                       {"features", Value::List(device.features.begin(), device.features.end())},
                       {"wgslLanguageFeatures",
                        Value::List(device.wgsl_features.begin(), device.wgsl_features.end())},
                       {"limits", Value::Record(device.limits.begin(), device.limits.end())}};
  Value::List configs;
  std::ranges::transform(device.subgroup_matrix_configs, std::back_inserter(configs),
                         matrix_config_value);
  if (!configs.empty()) {
    record.emplace_back(matrix_configs_key, configs);
  }
  return record;
}

DeviceInfo read_device(const std::filesystem::path& path) {
  const Json json =
      parse_json(read_file(path, max_file_bytes), path.string(), ErrorCode::invalid_file);
  try {
    return parse_device(json.is_array() && !json.empty() ? json.front() : json);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.string(), error.what());
  }
}

}  // namespace wgk
