#include "plan/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "plan/extensions.hpp"

namespace wgk::plan {
namespace {

constexpr int plan_format = 1;

Json describe_device(const DeviceInfo& device) {
  Json json{{"name", device.name},
            {"features", device.features},
            {"wgslLanguageFeatures", device.wgsl_features},
            {"limits", device.limits}};
  if (device.subgroup_min_size != 0) {
    json["subgroupMinSize"] = device.subgroup_min_size;
    json["subgroupMaxSize"] = device.subgroup_max_size;
  }
  return json;
}

std::string_view role_of(const Port& port) {
  if (port.is_input && port.is_output) {
    return "inout";
  }
  return port.is_input ? "input" : "output";
}

Json describe_buffers(const Plan& plan) {
  Json buffers = Json::array();
  for (const Port& port : plan.ports) {
    buffers.push_back({{"name", port.name},
                       {"role", role_of(port)},
                       {"bytes", port.bytes},
                       {"dtype", to_string(port.type.dtype)},
                       {"storage", to_string(port.storage)},
                       {"packed", port.packed},
                       {"shape", port.type.shape}});
  }
  for (const Scratch& scratch : plan.scratch) {
    const bool is_alarm = scratch.id == alarm_id;
    buffers.push_back({{"name", scratch.id},
                       {"role", "scratch"},
                       {"bytes", scratch.bytes},
                       {"zeroInit", scratch.zero_init || is_alarm}});
    if (is_alarm) {
      buffers.back()["alarm"] = true;
    }
  }
  return buffers;
}

Json describe_bindings(const Pass& pass, const Plan& plan) {
  Json bindings = Json::array();
  for (const Binding& binding : pass.bindings) {
    const char* storage = binding.writable ? "storage" : "read-only-storage";
    Json json{{"name", binding.name}, {"type", binding.as_uniform ? "uniform" : storage}};
    if (binding.source == Binding::Source::uniform) {
      json["words"] = binding.words;
    } else {
      const bool is_scratch = binding.source == Binding::Source::scratch;
      json["buffer"] = binding.index + (is_scratch ? plan.ports.size() : 0);
    }
    bindings.push_back(std::move(json));
  }
  return bindings;
}

// Each port has a buffer of its own here, so only a buffer bound under two names is a view of
// itself.
bool is_aliased_away(const Pass& pass) {
  const auto is_same_buffer = [&](const auto& pair) {
    const Binding& input = pass.bindings.at(pair.first);
    const Binding& output = pass.bindings.at(pair.second);
    return input.source == output.source && input.index == output.index;
  };
  return !pass.view_aliases.empty() && std::ranges::all_of(pass.view_aliases, is_same_buffer);
}

// "0-rows.wgsl" for "rows.wgsl.jinja". One template may give several shaders.
std::string shader_file(std::size_t number, const std::string& template_name) {
  const std::string base = std::filesystem::path(template_name).filename().string();
  return fmt::format("{}-{}.wgsl", number, base.substr(0, base.find('.')));
}

}  // namespace

std::map<std::string, std::string> exported_files(const Planner& planner, const Request& request) {
  // The plan may be replayed on any back end, so it must count on none.
  DeviceInfo anywhere = planner.device();
  anywhere.backend.clear();
  const Plan plan = Planner({package::PackagePtr(), &planner.package()}, anywhere).plan(request);
  std::map<std::string, std::string> files;
  std::map<std::string_view, std::string> file_of_shader;
  std::set<std::string_view> features;
  Json passes = Json::array();
  for (const Pass& pass : plan.passes) {
    if (is_aliased_away(pass)) {
      continue;
    }
    const auto [entry, is_new] =
        file_of_shader.try_emplace(pass.wgsl, shader_file(files.size(), pass.shader));
    if (is_new) {
      const auto needed = enable_extensions(files[entry->second] = pass.wgsl);
      features.insert(needed.begin(), needed.end());
    }
    passes.push_back({{"name", pass.name},
                      {"shader", entry->second},
                      {"workgroups", pass.workgroups},
                      {"submitAfter", pass.submit_after},
                      {"bindings", describe_bindings(pass, plan)}});
  }
  const Json json{{"planFormat", plan_format},
                  {"operator", planner.package().id()},
                  {"packageDigest", planner.package().digest()},
                  {"variant", plan.variant},
                  {"device", describe_device(planner.device())},
                  {"requiredFeatures", features},
                  {"buffers", describe_buffers(plan)},
                  {"passes", std::move(passes)}};
  files["plan.json"] = json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  return files;
}

void export_plan(const Planner& planner, const Request& request,
                 const std::filesystem::path& folder) {
  const auto files = exported_files(planner, request);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    fail(ErrorCode::invalid_file, "cannot make the folder {}: {}", folder.string(),
         error.message());
  }
  StagedFiles staged;
  for (const auto& [name, contents] : files) {
    staged.add(folder / name, contents);
  }
  staged.commit();
}

}  // namespace wgk::plan
