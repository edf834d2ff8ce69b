#include "plan/parameters.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/names.hpp"
#include "plan/frame.hpp"

namespace wgk::plan {
namespace {

using package::Argument;
using package::Manifest;
using Datum = jinja::Value;

constexpr std::size_t max_text_bytes = 1024;

// What a message calls the value: `attribute "axis"`.
struct Subject {
  std::string_view kind;
  std::string_view name;

  [[noreturn]] void must_be(std::string_view expected, const Datum& got) const {
    fail(ErrorCode::invalid_argument, "{} \"{}\" must be {}, got {}", kind, name, expected,
         show(got));
  }
};

template <class Declared>
void check_names(std::string_view kind, const Values& given,
                 const std::vector<Declared>& declared) {
  for (const auto& [name, value] : given) {
    if (package::find_named(declared, name) == nullptr) {
      throw Error(ErrorCode::invalid_argument,
                  unknown_name(kind, name, package::names_of(declared)));
    }
  }
}

// Null stands for a value that was left out.
const Value* find_given(const Values& values, std::string_view name) {
  const auto found = values.find(name);
  return found == values.end() || found->second == Value() ? nullptr : &found->second;
}

void check_text(const Subject& subject, const Datum& value) {
  if (value.is_string() && !is_plain_text(value.as_string())) {
    subject.must_be(fmt::format("at most {} letters, digits, underscores, spaces, commas, \"->\" "
                                "and \"...\"",
                                max_text_bytes),
                    value);
  }
  if (value.is_list()) {
    for (const Datum& item : value.as_list()) {
      check_text(subject, item);
    }
  }
  if (value.is_dict()) {
    for (const auto& [key, member] : value.as_dict()) {
      check_text(subject, key);
      check_text(subject, member);
    }
  }
}

Datum as_flag(const Subject& subject, const Datum& value) {
  if (!value.is_bool() && value.to_int64() != 0 && value.to_int64() != 1) {
    subject.must_be("true or false", value);
  }
  return value.truthy();
}

// The format types attributes and tunables only through their defaults and listed values.
Datum as_kind_of(const Subject& subject, const Datum& value, const Datum& model) {
  if (model.is_bool()) {
    return as_flag(subject, value);
  }
  if (model.is_number() && !value.is_number()) {
    if (!value.is_bool()) {
      subject.must_be("a number", value);
    }
    return value.to_number();
  }
  if ((model.is_string() || model.is_list()) && value.kind() != model.kind()) {
    subject.must_be(model.kind_name(), value);
  }
  return value;
}

bool same_after_rounding(const Datum& a, const Datum& b) {
  if (a.is_string() && b.is_string()) {
    return a.as_string() == b.as_string();
  }
  if (a.is_list() && b.is_list()) {
    return std::ranges::equal(a.as_list(), b.as_list(), same_after_rounding);
  }
  const auto is_numeric = [](const Datum& value) { return value.is_number() || value.is_bool(); };
  return is_numeric(a) && is_numeric(b) &&
         static_cast<float>(a.to_number()) == static_cast<float>(b.to_number());
}

Datum check_listed(const Subject& subject, const Datum& value, const std::vector<Value>& allowed) {
  std::vector<std::string> shown;
  for (const Value& candidate : allowed) {
    // The manifest's own spelling, so that true becomes the 1 that arithmetic needs.
    if (Datum listed = Datum::from(candidate); same_after_rounding(value, listed)) {
      return listed;
    }
  }
  shown.reserve(allowed.size());
  for (const Value& candidate : allowed) {
    shown.push_back(to_string(candidate));
  }
  subject.must_be(fmt::format("{}{}", shown.size() > 1 ? "one of " : "", fmt::join(shown, ", ")),
                  value);
}

Datum check_open(const Subject& subject, const Value& given, const Value& default_value) {
  Datum value = as_kind_of(subject, Datum::from(given), Datum::from(default_value));
  if (given != default_value) {
    check_text(subject, value);
  }
  return value;
}

Datum check_attributes(const Manifest& manifest, const Values& values) {
  check_names("attribute", values, manifest.attributes);
  jinja::Dict attrs;
  for (const package::Attribute& attribute : manifest.attributes) {
    const Subject subject{"attribute", attribute.name};
    if (const Value* given = find_given(values, attribute.name)) {
      attrs.set(attribute.name,
                attribute.allowed.empty()
                    ? check_open(subject, *given, attribute.default_value.value_or(Value()))
                    : check_listed(subject, Datum::from(*given), attribute.allowed));
    } else if (attribute.default_value) {
      attrs.set(attribute.name, Datum::from(*attribute.default_value));
    } else if (attribute.required) {
      fail(ErrorCode::invalid_argument, "missing attribute \"{}\"", attribute.name);
    }
  }
  return attrs;
}

template <class Integer>
Datum check_integer(const Subject& subject, const Datum& value) {
  const auto whole = value.to_int64();
  if (!whole || !std::in_range<Integer>(*whole)) {
    subject.must_be(fmt::format("a whole number from {} to {}", std::numeric_limits<Integer>::min(),
                                std::numeric_limits<Integer>::max()),
                    value);
  }
  return value;
}

Datum check_argument(const Argument& argument, const Datum& value) {
  const Subject subject{"argument", argument.name};
  switch (argument.kind) {
    case Argument::Kind::u32:
      return check_integer<std::uint32_t>(subject, value);
    case Argument::Kind::i32:
      return check_integer<std::int32_t>(subject, value);
    case Argument::Kind::f32:
      if (!value.is_number() || std::isnan(value.as_number())) {
        subject.must_be("a number", value);
      }
      return value;
    case Argument::Kind::boolean:
      return as_flag(subject, value);
    case Argument::Kind::string:
      break;
  }
  if (!argument.one_of.empty()) {
    return check_listed(subject, value, {argument.one_of.begin(), argument.one_of.end()});
  }
  check_text(subject, as_kind_of(subject, value, ""));
  return value;
}

Datum check_arguments(const Manifest& manifest, const Values& values) {
  check_names("argument", values, manifest.arguments);
  jinja::Dict args;
  for (const Argument& argument : manifest.arguments) {
    if (const Value* given = find_given(values, argument.name)) {
      args.set(argument.name, check_argument(argument, Datum::from(*given)));
    } else if (argument.required) {
      fail(ErrorCode::invalid_argument, "missing argument \"{}\"", argument.name);
    }
  }
  return args;
}

const package::Tunable& find_tunable(const Manifest& manifest, std::string_view name) {
  if (const auto* tunable = package::find_named(manifest.tunables, name)) {
    return *tunable;
  }
  std::vector<std::string> known = package::names_of(manifest.tunables);
  for (const package::Variant& variant : manifest.variants) {
    for (const package::Tunable& tunable : variant.tunables) {
      if (tunable.name == name) {
        return tunable;
      }
      known.push_back(tunable.name);
    }
  }
  std::ranges::sort(known);
  known.erase(std::unique(known.begin(), known.end()), known.end());
  throw Error(ErrorCode::invalid_argument, unknown_name("tunable", name, known));
}

Datum check_tunables(const Manifest& manifest, const Values& values) {
  jinja::Dict tunables;
  for (const package::Tunable& tunable : manifest.tunables) {
    tunables.set(tunable.name, Datum::from(tunable.default_value));
  }
  for (const auto& [name, given] : values) {
    const Subject subject{"tunable", name};
    const Datum value = check_open(subject, given, find_tunable(manifest, name).default_value);
    if (value.is_number() && !std::isfinite(value.as_number())) {
      subject.must_be("finite", value);
    }
    tunables.set(name, value);
  }
  return tunables;
}

}  // namespace

bool is_plain_text(std::string_view text) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_ ,";
  if (text.size() > max_text_bytes) {
    return false;
  }
  for (std::size_t at = 0; (at = text.find_first_not_of(plain, at)) != std::string_view::npos;) {
    const std::string_view joiner = text[at] == '-' ? "->" : "...";
    if (!text.substr(at).starts_with(joiner)) {
      return false;
    }
    at += joiner.size();
  }
  return true;
}

Parameters check_parameters(const Manifest& manifest, const Request& request) {
  return {check_attributes(manifest, request.attributes),
          check_arguments(manifest, request.arguments), check_tunables(manifest, request.tunables)};
}

jinja::Value variant_tunables(const package::Variant& variant, const jinja::Value& tunables,
                              const Values& requested) {
  if (variant.tunables.empty()) {
    return tunables;
  }
  jinja::Dict merged = tunables.as_dict();
  for (const package::Tunable& tunable : variant.tunables) {
    if (!requested.contains(tunable.name)) {
      merged.set(tunable.name, Datum::from(tunable.default_value));
    }
  }
  return merged;
}

}  // namespace wgk::plan
