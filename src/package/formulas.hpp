#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "package/manifest.hpp"
#include "package/node.hpp"

namespace wgk::package {

/// The records, constants and helpers that every expression and template sees.
std::span<const std::string_view> scope_names();

/// The derives that an expression can see at one level of a manifest.
struct Visible {
  const Visible* outer = nullptr;
  bool in_pass = false;  ///< Type variables are bare names too.
  std::set<std::string, std::less<>> derives;

  [[nodiscard]] bool has(std::string_view name) const {
    return derives.contains(name) || (outer != nullptr && outer->has(name));
  }
};

/// Parses the expressions of one manifest, each text once, and checks the names they use.
class FormulaReader {
 public:
  explicit FormulaReader(const std::vector<TypeVariable>& type_variables);

  Formula read(const Node& node, const Visible& visible);
  /// A `when` or `demoteWhen` of `owner`.
  std::vector<Formula> read_clauses(const Node& owner, std::string_view key,
                                    const Visible& visible);
  /// The `derive` of `owner`, whose names are added to `visible`.
  std::vector<Derive> read_derives(const Node& owner, Visible& visible);
  /// Refuses a `$name` that is neither a derive nor a type variable.
  void check_reference(const Node& node, const Visible& visible) const;
  /// Counts memory against the manifest's limit, since a handle can be used many times.
  void charge(const Node& node, std::size_t bytes);

 private:
  void read_expression(const Node& node, const Visible& visible, Formula& formula);
  [[noreturn]] void refuse_name(const Node& node, std::string_view name,
                                const Visible& visible) const;

  std::set<std::string, std::less<>> type_variables_;
  std::unordered_map<std::string, std::shared_ptr<const jinja::Expression>> parsed_;
  std::size_t bytes_ = 0;
};

}  // namespace wgk::package
