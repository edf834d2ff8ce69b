#include "package/undefined_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/names.hpp"
#include "jinja/template.hpp"
#include "package/formulas.hpp"

namespace wgk::package {
namespace {

using Names = std::set<std::string>;

/// Each search compares with every known name, and packages are untrusted.
constexpr std::size_t most_searches = 256;

template <class T>
void add(Names& names, const std::vector<T>& items) {
  for (const T& item : items) {
    names.insert(item.name);
  }
}

void add_derives(Names& names, const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    if (const auto* pass = std::get_if<Pass>(&step.content)) {
      add(names, pass->derives);
    } else {
      add_derives(names, std::get<Repeat>(step.content).steps);
    }
  }
}

/// The members of each record that the manifest fills, and under "" the bare names.
std::map<std::string, Names> defined_names(const Manifest& manifest) {
  std::map<std::string, Names> scope;
  add(scope["attrs"], manifest.attributes);
  add(scope["args"], manifest.arguments);
  add(scope["tunables"], manifest.tunables);
  add(scope["derive"], manifest.derives);
  for (const Variant& variant : manifest.variants) {
    add(scope["tunables"], variant.tunables);
    add(scope["derive"], variant.derives);
    add_derives(scope["derive"], variant.steps);
  }
  for (const char* record : {"shapes", "ranks", "tensorDtypes", "present"}) {
    add(scope[record], manifest.inputs);
    add(scope[record], manifest.outputs);
  }
  scope[""] = scope["derive"];
  for (const char* record : {"", "dtypes", "logicalDtypes"}) {
    add(scope[record], manifest.type_variables);
  }
  for (const std::string_view name : scope_names()) {
    scope[""].emplace(name);
  }
  scope[""].insert("env");
  return scope;
}

}  // namespace

std::vector<std::string> undefined_names(const Package& package) {
  const std::map<std::string, Names> scope = defined_names(package.manifest());
  const bool serves_others = package.is_packed() || !package.family().empty();
  std::map<std::string, std::string> messages;
  std::size_t searches = 0;
  for (const std::string& file : package.shader_names()) {
    const jinja::Template& shader = package.shader(file);
    const jinja::OutsideNames outside = shader.outside_names();
    for (const auto& [name, member, offset, is_always_read] : outside.reads) {
      const bool is_bare = member.empty();
      const auto record = scope.find(is_bare ? "" : name);
      const std::string& last = is_bare ? name : member;
      if (record == scope.end() || record->second.contains(last) || ++searches > most_searches) {
        continue;
      }
      std::vector<std::string> known(record->second.begin(), record->second.end());
      if (is_bare) {
        std::ranges::copy(outside.bound, std::back_inserter(known));
      }
      if (!serves_others || is_always_read || is_one_slip_from(last, known)) {
        const std::string whole = is_bare ? name : fmt::format("{}.{}", name, member);
        messages.emplace(
            whole, fmt::format(R"({}: nothing defines "{}"{})", shader.source().locate(offset),
                               whole, suggestion(last, known)));
      }
    }
  }
  const auto texts = std::views::values(messages);
  return {texts.begin(), texts.end()};
}

}  // namespace wgk::package
