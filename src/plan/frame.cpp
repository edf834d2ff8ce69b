#include "plan/frame.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/fail.hpp"
#include "jinja/expression.hpp"

namespace wgk::plan {
namespace {

using package::Formula;

constexpr std::size_t shown_characters = 100;
constexpr std::size_t shown_names = 16;
// About what each takes, in the time of an evaluation step.
constexpr std::size_t steps_per_formula = 4;
constexpr std::size_t steps_per_failure = 512;

constexpr jinja::Name all_derives("derive");

// The runs of letters, digits, underscores and dots, such as "attrs.axis".
std::vector<std::string_view> dotted_words(std::string_view text) {
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  std::vector<std::string_view> words;
  for (auto at = text.begin(); at != text.end();) {
    const auto start = std::find_if(at, text.end(), is_part);
    at = std::find_if_not(start, text.end(), is_part);
    words.emplace_back(start, at);
  }
  return words;
}

}  // namespace

std::string show(const jinja::Value& value) {
  if (value.is_nullish()) {
    return value.is_none() ? "none" : "undefined";
  }
  if (value.is_function()) {
    return "a helper";
  }
  if (value.weight() > shown_characters && !value.is_string()) {
    return fmt::format("{} too long to show", value.kind_name());
  }
  std::string text =
      value.is_string() ? value.as_string().substr(0, shown_characters + 1) : value.to_string();
  if (text.size() > shown_characters) {
    text = text.substr(0, shown_characters) + "...";
  }
  return value.is_string() ? '"' + text + '"' : text;
}

Frame::Frame(const jinja::Scope& device, std::string_view file, jinja::Budget& budget)
    : scope_(&device), file_(file), budget_(budget) {}

Frame::Frame(Frame* parent)
    : scope_(&parent->scope_), parent_(parent), file_(parent->file_), budget_(parent->budget_) {}

void Frame::spend(std::string_view path, std::size_t steps) {
  try {
    budget_.spend(steps);
  } catch (const Error& error) {
    fail_at(path, error.code(), fmt::format("this call is {}", error.what()));
  }
}

jinja::Value Frame::get(jinja::Name name) const {
  const jinja::Value* value = scope_.find(name);
  return value != nullptr ? *value : jinja::Value();
}

void Frame::derive(const package::Derive& entry) {
  scope_.set(entry.name, evaluate(entry.value));
  derive_names_.emplace_back(entry.name);
  derives_published_ = false;
}

void Frame::derive(const std::vector<package::Derive>& entries) {
  scope_.reserve(entries.size());
  derive_names_.reserve(derive_names_.size() + entries.size());
  for (const package::Derive& entry : entries) {
    derive(entry);
  }
}

void Frame::collect_derives(jinja::Dict& derives) const {
  if (parent_ != nullptr) {
    parent_->collect_derives(derives);
  }
  for (const std::string_view name : derive_names_) {
    derives.set(name, get(name));
  }
}

// Most manifests name their derives bare, so the `derive` record is made only when it is read.
void Frame::publish_derives() {
  if (!derives_published_) {
    jinja::Dict derives;
    collect_derives(derives);
    spend("derive", steps_per_formula * derives.size());
    scope_.set(all_derives, std::move(derives));
    derives_published_ = true;
  }
}

jinja::Value Frame::evaluate_expression(const Formula& formula) {
  if (formula.expression->mentions(all_derives)) {
    publish_derives();
  }
  try {
    const jinja::Value value = formula.expression->evaluate(scope_, &budget_);
    jinja::Value normal = value.normalized();
    budget_.spend(normal.object() == value.object() ? 0 : value.weight());
    return normal;
  } catch (const Error& error) {
    spend(formula.path, steps_per_failure + formula.text.size());
    fail_at(formula.path, error.code(),
            fmt::format("{}, in `{}`{}", error.what(), formula.text, describe_names(formula)));
  }
}

jinja::Value Frame::evaluate(const Formula& formula) {
  spend(formula.path, steps_per_formula);
  if (formula.kind == Formula::Kind::expression) {
    return evaluate_expression(formula);
  }
  if (formula.kind == Formula::Kind::literal) {
    return jinja::Value::from(formula.literal);
  }
  jinja::List items;
  items.reserve(formula.members.size());
  for (const Formula& member : formula.members) {
    items.push_back(evaluate(member));
  }
  if (formula.kind == Formula::Kind::list) {
    return items;
  }
  jinja::Dict record;
  for (std::size_t i = 0; i < items.size(); ++i) {
    record.set(formula.keys[i], std::move(items[i]));
  }
  return record;
}

std::int64_t Frame::evaluate_count(const Formula& formula) {
  const jinja::Value value = evaluate(formula);
  const std::int64_t count = value.to_int64().value_or(-1);
  if (count < 0) {
    fail_at(formula.path, ErrorCode::invalid_package,
            fmt::format("expected a whole number from 0, got {}{}", show(value),
                        describe_names(formula)));
  }
  return count;
}

Shape Frame::evaluate_shape(const Formula& formula) {
  const jinja::Value value = evaluate(formula);
  Shape shape;
  for (const jinja::Value& dimension :
       value.is_list() ? jinja::Arguments(value.as_list()) : jinja::Arguments(&value, 1)) {
    shape.push_back(dimension.to_int64().value_or(-1));
    if (shape.back() < 0) {
      fail_at(formula.path, ErrorCode::invalid_argument,
              fmt::format("{} is not a shape{}", show(value), describe_names(formula)));
    }
  }
  return shape;
}

std::string Frame::render(const jinja::Template& shader) {
  if (shader.mentions(all_derives)) {
    publish_derives();
  }
  return shader.render(scope_, &budget_);
}

std::string Frame::describe_names(const Formula& formula) {
  if (formula.kind != Formula::Kind::expression) {
    return {};
  }
  std::set<std::string_view> seen;
  std::string text;
  for (const std::string_view word : dotted_words(formula.text)) {
    std::size_t end = std::min(word.find('.'), word.size());
    if (seen.size() == shown_names || !formula.expression->mentions(word.substr(0, end))) {
      continue;
    }
    jinja::Value value = get(word.substr(0, end));
    while (value.is_dict() && end < word.size()) {
      const std::size_t start = end + 1;
      end = std::min(word.find('.', start), word.size());
      const jinja::Value* member = value.as_dict().find(word.substr(start, end - start));
      value = member != nullptr ? jinja::Value(*member) : jinja::Value();
    }
    const std::string_view name = word.substr(0, end);
    if (!value.is_function() && !value.is_dict() && seen.insert(name).second) {
      text += fmt::format(", {}{} = {}", text.empty() ? "with " : "", name, show(value));
    }
  }
  return text;
}

void Frame::fail_at(std::string_view path, ErrorCode code, std::string_view message) const {
  fail(code, "{}: {}: {}", file_, path, message);
}

}  // namespace wgk::plan
