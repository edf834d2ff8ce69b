#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/names.hpp"
#include "package/limits.hpp"
#include "package/placeholders.hpp"
#include "package/readers.hpp"

namespace wgk::package {
namespace {

struct Axis {
  std::string name;  ///< Empty where `axes` is a list.
  std::vector<Node> records;
  std::vector<std::string> keys;
};
using Axes = std::array<Axis, 2>;

// The `$key` wanted on each axis; an empty one matches every record.
using Selector = std::array<std::string, 2>;

Axes read_axes(const Node& node) {
  const std::vector<Node> lists = node.is_list() ? node.items() : node.members();
  if (lists.size() != 2) {
    node.refuse(fmt::format("expected two axes, got {}", lists.size()));
  }
  Axes axes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes.at(i) = {lists[i].key(), lists[i].nonempty_items()};
    for (const Node& record : axes.at(i).records) {
      axes.at(i).keys.push_back(record.at("$key").short_text());
    }
  }
  return axes;
}

// A pair of keys, or an object that has such a pair as its `$key` or that names axes.
Selector read_selector(const Node& node, const Axes& axes) {
  if (const std::optional<Node> pair = node.is_object() ? node.find("$key") : std::nullopt) {
    return read_selector(*pair, axes);
  }
  const std::vector<Node> pair = node.is_list() ? node.items() : std::vector<Node>{};
  Selector selector;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes.at(i);
    if (const std::optional<Node> key = pair.size() == 2 ? pair[i] : node.find(axis.name)) {
      if (std::ranges::count(axis.keys, key->text()) == 0) {
        key->refuse(unknown_name("$key", key->text(), axis.keys));
      }
      selector.at(i) = key->text();
    }
  }
  if (selector == Selector{}) {
    node.refuse("names no $key of either axis");
  }
  return selector;
}

std::vector<Selector> read_selectors(const std::vector<Node>& nodes, const Axes& axes) {
  std::vector<Selector> selectors;
  selectors.reserve(nodes.size());
  for (const Node& node : nodes) {
    selectors.push_back(read_selector(node, axes));
  }
  return selectors;
}

class Expander {
 public:
  void add(const Node& member) {
    if (!member.find("variants")) {
      add_variant(member, member.json());
      return;
    }
    member.allow_keys({"cases", "axes", "exclude", "variants"});
    patterns_ = member.at("variants").nonempty_items();
    if (member.find("axes")) {
      add_grid(member);
      return;
    }
    member.allow_keys({"cases", "variants"});
    for (const Node& record : member.at("cases").nonempty_items()) {
      add_case({&record});
    }
  }

  Json::array_t variants;

 private:
  void add_grid(const Node& family) {
    const Axes axes = read_axes(family.at("axes"));
    const std::vector<Selector> excluded = read_selectors(family.items_of("exclude"), axes);
    const std::vector<Node> overrides = family.items_of("cases");
    const std::vector<Selector> overridden = read_selectors(overrides, axes);
    const std::size_t columns = axes[1].records.size();
    const std::size_t cells = axes[0].records.size() * columns;
    family.limit("combinations of axes", combinations_ += cells, limits::combinations);
    for (std::size_t cell = 0; cell < cells; ++cell) {
      const auto matches = [&](const Selector& selector) {
        return (selector[0].empty() || selector[0] == axes[0].keys[cell / columns]) &&
               (selector[1].empty() || selector[1] == axes[1].keys[cell % columns]);
      };
      if (std::ranges::any_of(excluded, matches)) {
        continue;
      }
      std::vector<const Node*> records{&axes[0].records[cell / columns],
                                       &axes[1].records[cell % columns]};
      for (std::size_t i = 0; i < overrides.size(); ++i) {
        if (matches(overridden[i])) {
          records.push_back(&overrides[i]);
        }
      }
      add_case(records);
    }
  }

  void add_case(const std::vector<const Node*>& records) {
    Placeholders values;
    for (const Node* record : records) {
      record->limit("values of placeholders", values_ += record->json().size(),
                    limits::placeholder_values);
      add_placeholders(*record, values);
    }
    for (const Node& pattern : patterns_) {
      add_variant(pattern, filler_.fill(pattern, values));
    }
  }

  void add_variant(const Node& origin, Json variant) {
    variants.push_back(std::move(variant));
    origin.limit("variants", variants.size(), limits::variants);
  }

  Filler filler_;
  std::vector<Node> patterns_;
  std::size_t combinations_ = 0;
  std::size_t values_ = 0;
};

}  // namespace

bool expand_variant_families(Json& manifest, std::string_view file) {
  const std::vector<Node> members = Node(manifest, file).items_of("variants");
  if (std::ranges::none_of(members, [](const Node& node) { return !!node.find("variants"); })) {
    return false;
  }
  Expander expander;
  for (const Node& member : members) {
    expander.add(member);
  }
  manifest["variants"] = std::move(expander.variants);
  return true;
}

ManifestFile open_manifest(std::string_view text, std::string_view file) {
  Node(Json(), file).limit("bytes", text.size(), limits::manifest_bytes);
  auto json = std::make_shared<Json>(parse_json(text, file, ErrorCode::invalid_package));
  const bool assembled = expand_variant_families(*json, file);
  return {std::move(json), std::string(file), assembled};
}

}  // namespace wgk::package
