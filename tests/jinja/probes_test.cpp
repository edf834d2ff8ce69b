#include <doctest/doctest.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/json.hpp"
#include "jinja/expression.hpp"
#include "jinja/template.hpp"

namespace wgk::jinja {
namespace {

Json load_probes() { return Json::parse(std::ifstream(WGK_SOURCE_DIR "/tests/jinja/probes.json")); }

Value maximum(Arguments numbers) {
  double largest = -HUGE_VAL;
  for (const Value& value : numbers) {
    const double number = value.to_number();
    largest = std::isnan(number) || number > largest ? number : largest;
  }
  return largest;
}

/// update_probes.js has the same helpers.
Scope make_scope(const Json& context) {
  Scope scope;
  for (const auto& [name, value] : context.items()) {
    scope.set(name, Value::from(to_value(value)));
  }
  scope.set("half",
            Value::function([](Arguments x) { return Value::floating(x[0].to_number() / 2); }));
  scope.set("nothing", Value::function([](Arguments) { return Value(); }));
  scope.set("max", Value::function(maximum));
  return scope;
}

void check_groups(const Json& groups, const std::function<std::string(const std::string&)>& run) {
  REQUIRE_FALSE(groups.empty());
  for (const Json& group : groups) {
    for (const auto& probe : group.items()) {
      Json actual;
      std::string message;
      try {
        actual = run(probe.key());
      } catch (const Error& error) {
        message = error.what();
      }
      INFO(probe.key(), "  ", message);
      CHECK(actual.dump() == probe.value().dump());
    }
  }
}

TEST_CASE("expressions and templates give what @huggingface/jinja gives") {
  const Json probes = load_probes();
  const Scope scope = make_scope(probes.at("context"));
  const auto render = [&](const std::string& source) {
    return Template(splice_includes({"probe", source})).render(scope);
  };
  check_groups(probes.at("templates"), render);
  check_groups(probes.at("expressions"),
               [&](const std::string& source) { return render("{{ " + source + " }}"); });
  check_groups(probes.at("expressions"), [&](const std::string& source) {
    return Expression(source).evaluate(scope).to_string();
  });
}

}  // namespace
}  // namespace wgk::jinja
