#pragma once

#include <cstdint>
#include <vector>

#include "plan/planner.hpp"
#include "testing/cases.hpp"

namespace wgk::testing {

/// Random legal requests for one package, the same on every device. Where it has no reference, each
/// is one of its own cases with other types, lengths and attributes, as far as the manifest allows.
class RandomCases {
 public:
  explicit RandomCases(const package::PackagePtr& package);

  /// Whether there is neither a reference nor a case to start from. Nothing can then be drawn.
  [[nodiscard]] bool empty() const;

  /// A request whose tensors have about 2^`most_size_bits` elements at most.
  [[nodiscard]] Case request(std::uint64_t seed, std::int64_t most_size_bits) const;
  /// `test`, which came from `request`, with elements.
  [[nodiscard]] Case with_data(Case test, std::uint64_t seed) const;
  /// The tunables of one of its own cases, or as often none. They let a small request take the
  /// paths that only a large one would.
  [[nodiscard]] Values tunables(std::uint64_t draw) const;

 private:
  /// Whether the package takes it, with no tensor of more than `most_elements`.
  [[nodiscard]] bool is_legal(const Case& test, std::int64_t most_elements) const;

  plan::Planner planner_;
  std::vector<Case> models_;
  std::vector<Values> tunables_;
};

}  // namespace wgk::testing
