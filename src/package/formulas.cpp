#include "package/formulas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/names.hpp"
#include "jinja/expression.hpp"
#include "package/limits.hpp"

namespace wgk::package {
namespace {

// The scope and the helpers of every expression.
constexpr auto builtin_names = std::to_array<std::string_view>({
    // clang-format off
    "shapes", "ranks", "tensorDtypes", "present", "dtypes", "logicalDtypes", "attrs", "args",
    "tunables", "repeat", "derive", "device", "DISPATCH_FOLD_WIDTH",
    "ceil", "floor", "pow", "min", "max", "ceilDiv", "pow2ceil", "log2ceil", "numel", "dim", "rows",
    "outer", "inner", "prefix", "suffix", "fill", "reversedAxes", "moveAxis", "permuteShape",
    "broadcastShape", "matmulShape", "broadcastable", "sameShape", "hasAxis", "axisValue",
    "isUniqueIntList", "has", "dtypeBytes", "onnxDtypeCode", "pick", "f16Ok",
    // clang-format on
});

constexpr auto reserved_names =
    std::to_array<std::string_view>({"env", "constants", "source", "range", "loop", "namespace",
                                     "dict", "true", "false", "none", "True", "False", "None"});

bool is_builtin(std::string_view name) {
  return std::ranges::find(builtin_names, name) != builtin_names.end();
}

// `derive.name` and `derive["name"]` both spell the name out, and a read too many does no harm.
void add_spelt_derives(std::string_view text, const Visible& visible,
                       std::vector<std::string>& reads) {
  for (std::string_view::const_iterator start = text.begin(); start != text.end();) {
    const std::string_view word(start, std::find_if_not(start, text.end(), is_word_character));
    if (visible.has(word)) {
      reads.emplace_back(word);
    }
    start = std::find_if(word.end(), text.end(), is_word_character);
  }
}

}  // namespace

std::span<const std::string_view> scope_names() { return builtin_names; }

FormulaReader::FormulaReader(const std::vector<TypeVariable>& type_variables) {
  for (const TypeVariable& variable : type_variables) {
    type_variables_.insert(variable.name);
  }
}

void FormulaReader::charge(const Node& node, std::size_t bytes) {
  bytes_ += bytes + node.path().size();
  node.limit("bytes of expanded manifest", bytes_, limits::expansion_bytes);
}

Formula FormulaReader::read(const Node& node, const Visible& visible) {
  Formula formula{.path = node.path()};
  if (node.is_string()) {
    read_expression(node, visible, formula);
  } else if (node.is_list() || node.is_object()) {
    formula.kind = node.is_list() ? Formula::Kind::list : Formula::Kind::record;
    for (const Node& member : node.is_list() ? node.items() : node.members()) {
      const Formula& added = formula.members.emplace_back(read(member, visible));
      formula.reads.insert(formula.reads.end(), added.reads.begin(), added.reads.end());
      if (node.is_object()) {
        formula.keys.push_back(member.key());
      }
    }
  } else {
    formula.literal = node.value();
    formula.text = to_string(formula.literal);
  }
  charge(node, sizeof(Formula) + formula.text.size() + (formula.reads.size() * limits::name_bytes));
  std::ranges::sort(formula.reads);
  formula.reads.erase(std::ranges::unique(formula.reads).begin(), formula.reads.end());
  return formula;
}

void FormulaReader::read_expression(const Node& node, const Visible& visible, Formula& formula) {
  formula.kind = Formula::Kind::expression;
  formula.text = node.text();
  std::shared_ptr<const jinja::Expression>& parsed = parsed_[formula.text];
  if (!parsed) {
    // A syntax tree is far larger than its text.
    constexpr std::size_t tree_bytes_per_character = 32;
    charge(node, formula.text.size() * tree_bytes_per_character);
    try {
      parsed = std::make_shared<const jinja::Expression>(formula.text);
    } catch (const Error& error) {
      node.refuse(fmt::format("{} in `{:.200}`", error.what(), formula.text), error.code());
    }
  }
  formula.expression = parsed;
  charge(node, parsed->free_names().size() * limits::name_bytes);
  for (const auto& [name, only_tested, hash] : parsed->free_names()) {
    if (visible.has(name)) {
      formula.reads.push_back(name);
    } else if (name == "derive") {
      add_spelt_derives(formula.text, visible, formula.reads);
    } else if (!only_tested && !is_builtin(name) &&
               !(visible.in_pass && type_variables_.contains(name))) {
      refuse_name(node, name, visible);
    }
  }
}

void FormulaReader::refuse_name(const Node& node, std::string_view name,
                                const Visible& visible) const {
  if (type_variables_.contains(name)) {
    node.refuse(fmt::format("outside a pass, the type variable {0} is written dtypes.{0}", name));
  }
  std::vector<std::string> known;
  for (const Visible* level = &visible; level != nullptr; level = level->outer) {
    known.insert(known.end(), level->derives.begin(), level->derives.end());
  }
  known.insert(known.end(), builtin_names.begin(), builtin_names.end());
  node.refuse(fmt::format("in `{:.200}`: {}", node.text(), unknown_name("name", name, known)));
}

void FormulaReader::check_reference(const Node& node, const Visible& visible) const {
  const std::string_view name = std::string_view(node.short_text()).substr(1);
  if (!visible.has(name) && !type_variables_.contains(name)) {
    refuse_name(node, name, visible);
  }
}

std::vector<Formula> FormulaReader::read_clauses(const Node& owner, std::string_view key,
                                                 const Visible& visible) {
  std::vector<Formula> clauses;
  for (const Node& clause : owner.nonempty_items_of(key)) {
    if (clause.is_list() || clause.is_object()) {
      clause.refuse("a clause is one expression");
    }
    clauses.push_back(read(clause, visible));
  }
  return clauses;
}

std::vector<Derive> FormulaReader::read_derives(const Node& owner, Visible& visible) {
  std::vector<Derive> derives;
  for (const Node& entry : owner.members_of("derive")) {
    const std::string name = entry.name();
    if (is_builtin(name) || type_variables_.contains(name) ||
        std::ranges::count(reserved_names, name) != 0) {
      entry.refuse(fmt::format("the name \"{}\" is reserved; give the derive another", name));
    }
    derives.push_back({name, read(entry, visible)});
    visible.derives.insert(name);
  }
  return derives;
}

}  // namespace wgk::package
