#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "core/names.hpp"
#include "package/limits.hpp"
#include "package/readers.hpp"
#include "package/tree.hpp"

namespace wgk::package {
namespace {

class VariantReader {
 public:
  explicit VariantReader(Reading& reading)
      : reading_(reading), formulas_(reading.formulas), visible_{.outer = &reading.visible} {}

  Variant read(const Node& node) && {
    node.allow_keys({"id", "description", "priority", "when", "demoteWhen", "supersededBy",
                     "requires", "tunables", "derive", "intermediates", "passes"});
    variant_.id = node.at("id").text();
    variant_.path = node.path();
    variant_.description = node.text_of("description");
    variant_.when = formulas_.read_clauses(node, "when", reading_.visible);
    variant_.demote_when = formulas_.read_clauses(node, "demoteWhen", reading_.visible);
    variant_.requirements = reading_.requirements;
    merge_requirements(node, variant_.requirements);
    variant_.tunables = read_tunables(node);
    variant_.derives = formulas_.read_derives(node, visible_);
    for (const Node& intermediate : node.items_of("intermediates")) {
      add_intermediate(intermediate);
    }
    variant_.steps = read_steps(node, 0);
    variant_.shaders.assign(shaders_.begin(), shaders_.end());
    return std::move(variant_);
  }

 private:
  void add_intermediate(const Node& node) {
    node.allow_keys({"id", "dtype", "shape", "zeroInit"});
    Intermediate intermediate{.id = node.at("id").identifier(),
                              .dtype = node.at("dtype").dtype(),
                              .shape = formulas_.read(node.at("shape"), visible_),
                              .zero_init = node.flag_of("zeroInit", false)};
    if (intermediate.dtype == DType::int64 || intermediate.dtype == DType::uint64) {
      node.at("dtype").refuse("an intermediate cannot have 64-bit elements");
    }
    if (std::ranges::count(variant_.intermediates, intermediate.id, &Intermediate::id) != 0) {
      node.refuse(fmt::format("the intermediate \"{}\" is repeated", intermediate.id));
    }
    variant_.intermediates.push_back(std::move(intermediate));
    node.limit("intermediates", variant_.intermediates.size(), limits::intermediates);
  }

  std::vector<Step> read_steps(const Node& owner, std::size_t depth) {
    std::vector<Step> steps;
    for (const Node& node : owner.at("passes").nonempty_items()) {
      steps.push_back(node.find("repeat") ? Step{read_repeat(node, depth + 1)}
                                          : Step{read_pass(node)});
    }
    return steps;
  }

  Repeat read_repeat(const Node& node, std::size_t depth) {
    node.allow_keys({"id", "repeat", "passes"});
    node.limit("nested repeat groups", depth, limits::repeat_depth);
    const Node settings = node.at("repeat");
    settings.allow_keys({"count", "index"});
    const Node count = settings.at("count");
    if (!count.is_string()) {
      count.limit("repeats", count.whole_number(0), limits::repeat_count);
    }
    const std::optional<Node> index = settings.find("index");
    return {.id = node.text_of("id"),
            .count = formulas_.read(count, visible_),
            .index = index ? index->identifier() : "i",
            .steps = read_steps(node, depth),
            .path = node.path()};
  }

  Pass read_pass(const Node& node) {
    node.allow_keys({"id", "name", "shader", "derive", "bindings", "dispatch", "profile",
                     "submitAfter", "subgroupCollectivesWidth", "viewAlias"});
    node.limit("passes in a variant", ++passes_, limits::passes_in_variant);
    node.limit("passes in a manifest", ++reading_.passes, limits::passes);
    Pass pass{.id = node.text_of("id"),
              .name = node.text_of("name"),
              .shader = read_shader(node.at("shader")),
              .submit_after = node.flag_of("submitAfter", false),
              .path = node.path()};
    if (pass.name.empty()) {
      pass.name = pass.id.empty() ? pass.shader : pass.id;
    }
    Visible visible{.outer = &visible_, .in_pass = true};
    pass.derives = formulas_.read_derives(node, visible);
    pass.bindings = read_bindings(node.at("bindings"), visible);
    pass.dispatch = read_dispatch(node.at("dispatch"), visible);
    for (const Node& alias : node.items_of("viewAlias")) {
      alias.allow_keys({"input", "output"});
      pass.view_aliases.emplace_back(buffer_index(alias.at("input"), pass),
                                     buffer_index(alias.at("output"), pass));
    }
    if (const std::optional<Node> width = node.find("subgroupCollectivesWidth")) {
      check_collectives_width(*width);
    }
    return pass;
  }

  const std::string& read_shader(const Node& node) {
    if (!is_package_path(node.short_text()) || !is_template_name(node.text())) {
      node.refuse(
          fmt::format("{:?} is not a .wgsl or .wgsl.jinja file inside the package", node.text()));
    }
    return *shaders_.insert(node.text()).first;
  }

  std::vector<Binding> read_bindings(const Node& list, const Visible& visible) {
    std::vector<Binding> bindings;
    for (const Node& item : list.nonempty_items()) {
      Binding binding = read_binding(item, reading_, variant_, visible);
      if (find_named(bindings, binding.name) != nullptr) {
        item.refuse(fmt::format("two bindings are named \"{}\"", binding.name));
      }
      bindings.push_back(std::move(binding));
      list.limit("bindings", bindings.size(), limits::bindings_in_pass);
    }
    const auto uniforms = static_cast<std::size_t>(
        std::ranges::count(bindings, Binding::Buffer::uniform, &Binding::buffer));
    variant_.uniform_buffers = std::max(variant_.uniform_buffers, uniforms);
    variant_.storage_buffers = std::max(variant_.storage_buffers, bindings.size() - uniforms);
    return bindings;
  }

  Dispatch read_dispatch(const Node& node, const Visible& visible) {
    node.allow_keys({"x", "y", "z", "workgroups", "threads", "workgroupSize"});
    const auto count = [&](std::string_view key) {
      const Node value = node.at(key);
      if (!value.is_string()) {
        std::ignore = value.whole_number(0);
      }
      return formulas_.read(value, visible);
    };
    if (node.find("workgroups")) {
      node.allow_keys({"workgroups"});
      return {Dispatch::Form::workgroups, {count("workgroups")}};
    }
    if (node.find("threads")) {
      node.allow_keys({"threads", "workgroupSize"});
      return {Dispatch::Form::threads, {count("threads"), count("workgroupSize")}};
    }
    node.allow_keys({"x", "y", "z"});
    Dispatch dispatch{Dispatch::Form::xyz, {count("x")}};
    for (const char* key : {"y", "z"}) {
      dispatch.values.push_back(
          node.find(key) ? count(key)
                         : Formula{.path = node.path() + "." + key, .text = "1", .literal = 1});
    }
    return dispatch;
  }

  static std::size_t buffer_index(const Node& name, const Pass& pass) {
    const Binding* binding = find_named(pass.bindings, name.text());
    if (binding == nullptr) {
      name.refuse(unknown_name("binding", name.text(), names_of(pass.bindings)));
    }
    if (binding->source == Binding::Source::fields) {
      name.refuse("a struct cannot be an alias");
    }
    return static_cast<std::size_t>(binding - pass.bindings.data());
  }

  static void check_collectives_width(const Node& node) {
    constexpr std::uint64_t widest = 128;
    const bool valid = node.is_string() ? node.text() == "portable"
                                        : std::has_single_bit(node.whole_number(4)) &&
                                              node.whole_number(4) <= widest;
    if (!valid) {
      node.refuse("expected \"portable\" or a power of two from 4 to 128");
    }
  }

  Reading& reading_;
  FormulaReader& formulas_;
  Visible visible_;
  Variant variant_;
  std::set<std::string> shaders_;
  std::size_t passes_ = 0;
};

struct Ranked {
  std::string id;
  double priority;
  Node node;
};

std::vector<Ranked> rank(const Node& list, bool name_by_id) {
  std::vector<Ranked> ranked;
  for (const Node& node : list.nonempty_items()) {
    const Node id_node = node.at("id");
    const std::string& id = id_node.short_text();
    if (id.empty() || id[0] == '_' || !std::ranges::all_of(id, is_word_character)) {
      id_node.refuse(fmt::format("{:?} is not a letter or digit, then letters, digits and _", id));
    }
    if (std::ranges::count(ranked, id, &Ranked::id) != 0) {
      id_node.refuse(fmt::format("two variants have the id \"{}\"", id));
    }
    const Node named = name_by_id ? Node(node.json(), node.file(), "variants[" + id + "]") : node;
    const std::optional<Node> priority = named.find("priority");
    ranked.push_back({id, priority ? priority->number() : 0, named});
  }
  std::ranges::stable_sort(ranked, std::greater{}, &Ranked::priority);
  return ranked;
}

}  // namespace

std::vector<Variant> read_variants(const Node& list, Reading& reading, bool name_by_id) {
  const std::vector<Ranked> ranked = rank(list, name_by_id);
  std::vector<std::string> ids;
  std::map<std::string_view, std::size_t> places;
  for (const Ranked& entry : ranked) {
    places.emplace(entry.id, ids.size());
    ids.push_back(entry.id);
  }
  std::vector<Variant> variants;
  for (const Ranked& entry : ranked) {
    Variant variant = VariantReader(reading).read(entry.node);
    variant.priority = entry.priority;
    for (const Node& other : entry.node.nonempty_items_of("supersededBy")) {
      const auto place = places.find(other.text());
      if (place == places.end()) {
        other.refuse(unknown_name("variant", other.text(), ids));
      }
      if (place->second >= variants.size()) {
        other.refuse(fmt::format("{} does not outrank {}", other.text(), entry.id));
      }
      variant.superseded_by.push_back(place->second);
    }
    variants.push_back(std::move(variant));
  }
  return variants;
}

}  // namespace wgk::package
