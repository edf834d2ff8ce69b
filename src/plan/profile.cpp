#include "plan/profile.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/device_json.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "package/digest.hpp"

namespace wgk::plan {
namespace {

constexpr int format_version = 1;
constexpr std::uint64_t max_file_bytes = 1U << 24U;
/// How far an input's outermost dimension may be from the tuned one, as a ratio.
constexpr double max_distance = 2;
constexpr double no_match = std::numeric_limits<double>::infinity();

/// Spells a request one way, however its caller treated defaults and required outputs.
Request normalized(const package::Manifest& manifest, Request request) {
  for (const package::Attribute& attribute : manifest.attributes) {
    if (attribute.default_value) {
      request.attributes.try_emplace(attribute.name, *attribute.default_value);
    }
  }
  for (const package::Port& port : manifest.outputs) {
    if (!port.optional) {
      request.outputs.erase(port.name);
    } else if (request.outputs.contains(port.name)) {
      request.outputs[port.name].reset();
    }
  }
  return request;
}

Json values_json(const Values& values) {
  return to_json(Value::Record(values.begin(), values.end()));
}

/// One text for values that mean the same, whatever their keys' order and their numbers' spelling.
std::string canonical(const Json& json) {
  if (json.is_number() || json.is_boolean()) {
    const double number = json.is_boolean() ? (json.get<bool>() ? 1 : 0) : json.get<double>();
    // A caller's 1e-5F is the manifest's 1e-5.
    return number == std::floor(number) ? fmt::to_string(number)
                                        : fmt::to_string(static_cast<float>(number));
  }
  if (!json.is_structured()) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  std::vector<std::string> members;
  for (const auto& [key, value] : json.items()) {
    members.push_back(canonical(key) + ':' + canonical(value));
  }
  std::ranges::sort(members);
  return fmt::format("({})", fmt::join(members, ","));
}

bool same_values(const Values& a, const Values& b) {
  return a == b || canonical(values_json(a)) == canonical(values_json(b));
}

double distance(const TensorType& a, const TensorType& b) {
  if (a == b) {
    return 1;
  }
  if (a.dtype != b.dtype || a.shape.size() != b.shape.size() ||
      !std::equal(a.shape.begin() + 1, a.shape.end(), b.shape.begin() + 1)) {
    return no_match;
  }
  const auto [less, more] = std::minmax(a.shape.front(), b.shape.front());
  return less > 0 ? static_cast<double>(more) / static_cast<double>(less) : no_match;
}

double distance(const Request& a, const Request& b) {
  if (a.outputs != b.outputs || a.inputs.size() != b.inputs.size()) {
    return no_match;
  }
  double largest = 1;
  for (const auto& [name, type] : a.inputs) {
    const auto other = b.inputs.find(name);
    largest = std::max(largest, other == b.inputs.end() ? no_match : distance(type, other->second));
  }
  const bool matches = largest != no_match && same_values(a.attributes, b.attributes) &&
                       same_values(a.arguments, b.arguments);
  return matches ? largest : no_match;
}

Values parse_values(const Json& json) {
  Values values;
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    values[name] = to_value(value);
  }
  return values;
}

Json entry_json(const Request& entry) {
  Json inputs = Json::object();
  for (const auto& [name, type] : entry.inputs) {
    inputs[name] = {{"dtype", to_string(type.dtype)}, {"shape", type.shape}};
  }
  Json outputs = Json::array();
  for (const auto& [name, type] : entry.outputs) {
    outputs.push_back(name);
  }
  return {{"inputs", inputs},
          {"optionalOutputs", outputs},
          {"attrs", values_json(entry.attributes)},
          {"args", values_json(entry.arguments)},
          {"variant", entry.variant},
          {"tunables", values_json(entry.tunables)}};
}

Request parse_entry(const Json& json) {
  Request entry{.attributes = parse_values(json.at("attrs")),
                .arguments = parse_values(json.at("args")),
                .tunables = parse_values(json.at("tunables")),
                .variant = json.at("variant").get<std::string>()};
  for (const auto& [name, input] : json.at("inputs").get_ref<const Json::object_t&>()) {
    const std::optional<DType> dtype = parse_dtype(input.at("dtype").get<std::string>());
    if (!dtype) {
      fail(ErrorCode::invalid_file, "it is damaged: {:.40} is not a type", input["dtype"].dump());
    }
    entry.inputs[name] = {*dtype, input.at("shape").get<Shape>()};
  }
  for (const Json& name : json.at("optionalOutputs")) {
    entry.outputs.try_emplace(name.get<std::string>());
  }
  return entry;
}

/// Over the values and not the text, so that a formatter may rewrite the file.
std::string checksum(const Json& profile) {
  return package::digest_of(canonical(profile.at("device")) + canonical(profile.at("operators")));
}

void check_header(const Json& json, const DeviceInfo& device) {
  if (!json.contains("profileFormat")) {
    fail(ErrorCode::invalid_file, "it is not a profile: it has no profileFormat");
  }
  if (json["profileFormat"] != format_version) {
    fail(ErrorCode::invalid_file, "its profileFormat is {:.40}, and this wgk reads {}",
         json["profileFormat"].dump(), format_version);
  }
  if (!json.contains("device") || !json.contains("operators") ||
      json.value("checksum", Json()) != checksum(json)) {
    fail(ErrorCode::invalid_file, "it is damaged: its checksum does not match its contents");
  }
  const Json current = to_json(device_value(device));
  for (const auto& [key, value] : current.items()) {
    const Json tuned = json["device"].value(key, Json());
    if (canonical(tuned) != canonical(value)) {
      fail(ErrorCode::invalid_file, "it is stale: it was tuned on a device with {}",
           value.is_structured()
               ? "other " + key
               : fmt::format("the {} {:.80}, not {}", key, tuned.dump(), value.dump()));
    }
  }
}

}  // namespace

Profile Profile::read(const std::filesystem::path& path, const DeviceInfo& device) {
  Profile profile(device);
  profile.file_ = path.string();
  const Json json =
      parse_json(read_file(path, max_file_bytes), profile.file_, ErrorCode::invalid_file);
  try {
    check_header(json, device);
    for (const auto& [id, tuned] : json["operators"].get_ref<const Json::object_t&>()) {
      Operator& op = profile.operators_[id];
      op.digest = tuned.at("digest").get<std::string>();
      for (const Json& entry : tuned.at("entries")) {
        op.entries.push_back(parse_entry(entry));
      }
    }
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", profile.file_, error.what());
  } catch (const Json::exception& error) {
    fail(ErrorCode::invalid_file, "{}: it is damaged: {}", profile.file_, error.what());
  }
  return profile;
}

void Profile::write(const std::filesystem::path& path) const {
  Json json = {{"profileFormat", format_version},
               {"device", to_json(device_value(device_))},
               {"operators", Json::object()}};
  for (const auto& [id, op] : operators_) {
    Json entries = Json::array();
    for (const Request& entry : op.entries) {
      entries.push_back(entry_json(entry));
    }
    json["operators"][id] = {{"digest", op.digest}, {"entries", entries}};
  }
  const std::string sum = checksum(json);
  json["checksum"] = sum;
  StagedFiles files;
  files.add(path, json.dump(2) + '\n');
  files.commit();
}

void Profile::check(const package::Package& package) const {
  const auto op = operators_.find(package.id());
  if (op != operators_.end() && op->second.digest != package.digest()) {
    fail(ErrorCode::invalid_file, "{}: it is stale: {} has changed since it was tuned", file_,
         package.id());
  }
}

std::optional<Request> Profile::apply(const Planner& planner, const Request& request) const {
  const auto op = operators_.find(planner.package().id());
  if (op == operators_.end() || !request.variant.empty()) {
    return std::nullopt;
  }
  const Request wanted = normalized(planner.package().manifest(), request);
  const auto distance_to = [&](const Request& entry) { return distance(wanted, entry); };
  const auto nearest = std::ranges::min_element(op->second.entries, {}, distance_to);
  if (nearest == op->second.entries.end() || distance_to(*nearest) > max_distance ||
      nearest->variant.empty()) {
    return std::nullopt;
  }
  Request tuned = request;
  tuned.variant = nearest->variant;
  tuned.tunables.insert(nearest->tunables.begin(), nearest->tunables.end());
  try {
    static_cast<void>(planner.plan(tuned));
  } catch (const Error&) {
    return std::nullopt;
  }
  return tuned;
}

void Profile::record(const package::Package& package, const Request& request) {
  Operator& op = operators_[package.id()];
  if (const std::string digest = package.digest(); op.digest != digest) {
    op = {.digest = digest};
  }
  const Request entry = normalized(package.manifest(), request);
  std::erase_if(op.entries, [&](const Request& old) { return distance(old, entry) == 1; });
  op.entries.push_back(entry);
}

}  // namespace wgk::plan
