#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jinja/budget.hpp"
#include "jinja/template.hpp"
#include "jinja/value.hpp"
#include "package/manifest.hpp"

namespace wgk::plan {

/// One level of names: the request's, a variant's or a pass's. It evaluates the manifest's
/// formulas, and its errors name the file and the JSON path.
class Frame {
 public:
  /// All that this frame and its descendants evaluate counts against `budget`.
  Frame(const jinja::Scope& device, std::string_view file, jinja::Budget& budget);
  /// `parent` must outlive this frame, and gain no derive meanwhile.
  explicit Frame(Frame* parent);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() = default;

  void set(jinja::Name name, jinja::Value value) { scope_.set(name, std::move(value)); }
  /// Undefined for an unknown name.
  [[nodiscard]] jinja::Value get(jinja::Name name) const;
  void derive(const package::Derive& entry);
  void derive(const std::vector<package::Derive>& entries);

  jinja::Value evaluate(const package::Formula& formula);
  /// A whole number that is not negative.
  std::int64_t evaluate_count(const package::Formula& formula);
  /// A list of such numbers. One number alone is a list of one.
  Shape evaluate_shape(const package::Formula& formula);
  std::string render(const jinja::Template& shader);
  /// Counts `steps` of work on what lies at `path`, and refuses a call that has taken too many.
  void spend(std::string_view path, std::size_t steps);

  /// ", with width = 3, attrs.axis = -1" for the names that `formula` reads, or nothing.
  std::string describe_names(const package::Formula& formula);
  [[noreturn]] void fail_at(std::string_view path, ErrorCode code, std::string_view message) const;

 private:
  jinja::Value evaluate_expression(const package::Formula& formula);
  void publish_derives();
  void collect_derives(jinja::Dict& derives) const;

  jinja::Scope scope_;
  Frame* parent_ = nullptr;
  std::string_view file_;
  jinja::Budget& budget_;
  std::vector<std::string_view> derive_names_;
  bool derives_published_ = false;
};

/// A value for a message, cut short if it is long.
std::string show(const jinja::Value& value);

}  // namespace wgk::plan
