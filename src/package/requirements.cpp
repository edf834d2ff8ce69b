#include <algorithm>
#include <limits>

#include "core/device_json.hpp"
#include "core/names.hpp"
#include "package/limits.hpp"
#include "package/readers.hpp"

namespace wgk::package {
namespace {

void add_feature(const Node& node, Requirements& requirements) {
  const std::vector<std::string> known = feature_names();
  if (std::ranges::count(known, node.text()) == 0) {
    node.refuse(unknown_name("feature", node.text(), known));
  }
  if (std::ranges::count(requirements.features, node.text()) == 0) {
    requirements.features.push_back(node.text());
  }
}

void add_limit(const Node& node, Requirements& requirements) {
  for (auto& [name, least] : requirements.limits) {
    if (name == node.key()) {
      least = std::max(least, node.whole_number(0));
      return;
    }
  }
  requirements.limits.emplace_back(node.name(), node.whole_number(0));
  node.limit("limits", requirements.limits.size(), limits::requirements);
}

Value::Record read_matrix_config(const Node& node) {
  node.allow_keys({"componentType", "resultComponentType", "M", "N", "K"});
  Value::Record pattern;
  for (const Node& member : node.members()) {
    const bool is_type = member.key().ends_with("Type");
    pattern.emplace_back(member.key(),
                         is_type ? Value(member.short_text()) : Value(member.whole_number(1)));
  }
  return pattern;
}

void merge(const Node& node, Requirements& requirements) {
  node.allow_keys({"features", "limits", "subgroupMinSize", "subgroupMatrixConfigs"});
  for (const Node& feature : node.items_of("features")) {
    add_feature(feature, requirements);
  }
  for (const Node& limit : node.members_of("limits")) {
    add_limit(limit, requirements);
  }
  if (const std::optional<Node> size = node.find("subgroupMinSize")) {
    requirements.subgroup_min_size = static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(size->whole_number(0), requirements.subgroup_min_size,
                                  std::numeric_limits<std::uint32_t>::max()));
  }
  if (const std::optional<Node> configs = node.find("subgroupMatrixConfigs")) {
    const std::vector<Node> patterns = configs->items();
    configs->limit("patterns", patterns.size(), limits::requirements);
    requirements.subgroup_matrix_configs.clear();
    for (const Node& pattern : patterns) {
      requirements.subgroup_matrix_configs.push_back(read_matrix_config(pattern));
    }
  }
}

}  // namespace

void merge_requirements(const Node& owner, Requirements& requirements) {
  if (const std::optional<Node> node = owner.find("requires")) {
    merge(*node, requirements);
  }
}

Requirements parse_requirements(const Json& json, std::string_view where) {
  Requirements requirements;
  merge(Node(json, where, "requires"), requirements);
  return requirements;
}

}  // namespace wgk::package
