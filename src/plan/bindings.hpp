#pragma once

#include <string>
#include <vector>

#include "plan/frame.hpp"
#include "plan/plan.hpp"

namespace wgk::plan {

/// Matches the bindings of one pass to the buffers of a plan.
class PassBindings {
 public:
  PassBindings(const package::Pass& pass, const package::Variant& variant,
               const std::vector<Port>& ports, Frame& frame);

  /// `env.wgsl.resourceDeclarations`
  [[nodiscard]] std::string declarations() const;
  /// With the uniforms' values. Only a pass that runs needs them to make sense.
  [[nodiscard]] std::vector<Binding> resolve() const;

 private:
  [[nodiscard]] Binding locate(const package::Binding& declared) const;
  [[nodiscard]] std::string type_of(const package::Binding& declared) const;
  [[nodiscard]] std::string element_of(const package::Binding& declared) const;
  [[nodiscard]] std::uint32_t word_of(const package::Field& field) const;

  const package::Pass& pass_;
  const package::Variant& variant_;
  const std::vector<Port>& ports_;
  Frame& frame_;
};

}  // namespace wgk::plan
