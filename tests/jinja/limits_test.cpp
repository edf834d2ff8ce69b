#include "jinja/limits.hpp"

#include <fmt/format.h>

#include "jinja/fixture.hpp"

namespace wgk::jinja {
namespace {

using test::repeat;

void check_over(const char* limit, const std::string& text, const Files& files = {}) {
  INFO(text.substr(0, 200));
  CHECK(test::quick_refusal([&] { render(text, files); }) == doctest::Contains(limit));
}

std::string output(const std::string& expression) { return "{{ " + expression + " }}"; }

/// Replaces `ns.v` by `next`, `count` times over.
std::string grown(const std::string& start, const std::string& next, int count) {
  return fmt::format(
      "{{% set ns = namespace(v={}) %}}{{% for i in range({}) %}}{{% set ns.v = {} %}}"
      "{{% endfor %}}",
      start, count, next);
}

std::string forever(const std::string& body) {
  return "{% set r = range(60000) %}{% for i in r %}{% for j in r %}" + body +
         "{% endfor %}{% endfor %}";
}

TEST_CASE("source size") {
  const std::string most(limits::source_bytes, 'x');
  CHECK(render(most).size() == most.size());
  check_over("bytes of source", most + "x");
  check_over("bytes of source", "{% include 'a' %}", {{"a", most}});
  CHECK(failure(ErrorCode::limit_exceeded, [&] { evaluate(most + "x"); }) ==
        doctest::Contains("bytes of source"));
}

TEST_CASE("include count and depth") {
  CHECK(render(repeat("{% include 'a' %}", limits::include_count), {{"a", ""}}).empty());
  check_over("1024 includes", repeat("{% include 'a' %}", limits::include_count + 1), {{"a", ""}});
  Files chain{{"0", "end"}};
  for (std::size_t i = 1; i <= limits::include_depth; ++i) {
    chain[std::to_string(i)] = fmt::format("{{% include '{}' %}}", i - 1);
  }
  const std::string deepest = chain[std::to_string(limits::include_depth)];
  CHECK(render(deepest, chain) == "end");
  check_over("nested includes", fmt::format("{{% include '{}' %}}", limits::include_depth), chain);
}

TEST_CASE("names") {
  CHECK(render(output(std::string(limits::name_bytes, 'a'))).empty());
  check_over("bytes in a name", output(std::string(limits::name_bytes + 1, 'a')));
  std::string variables;
  std::string members;
  for (std::size_t i = 0; i <= limits::dict_members; ++i) {
    variables += output(fmt::format("v{}", i));
    members += fmt::format("'{}': 0,", i);
  }
  check_over("names in a", variables);
  check_over("names in a", output("{" + members + "}"));
}

TEST_CASE("nested brackets and blocks") {
  CHECK(render(output(repeat("(", limits::nesting) + "1" + repeat(")", limits::nesting))) == "1");
  for (const char* opening : {"(", "[", "{'a':", "f(", "a[", "1|default("}) {
    check_over("nested brackets", output(repeat(opening, 50000)));
  }
  for (const char* opening : {"{% if 1 %}", "{% for a in b %}", "{% set a %}", "{% macro m() %}",
                              "{% call m() %}", "{% filter trim %}"}) {
    check_over("nested brackets", repeat(opening, 50000));
  }
}

TEST_CASE("chains of operators") {
  CHECK(evaluate("1" + repeat("+1", limits::tree_height - 1)).as_number() == limits::tree_height);
  for (const char* link : {"+1", " or 1", ".a", "[0]", "()", "|int", " is true", " if 0 else 1"}) {
    check_over("levels of syntax", output("a" + repeat(link, 50000)));
  }
  for (const char* prefix : {"not ", "- "}) {
    check_over("levels of syntax", output(repeat(prefix, 50000) + "1"));
  }
  CHECK(render("{% if 0 %}" + repeat("{% elif 0 %}", 2000) + "{% else %}x{% endif %}") == "x");
}

TEST_CASE("macro calls") {
  const std::string countdown = "{% macro m(k) %}{{ m(k - 1) if k > 1 else 'x' }}{% endmacro %}";
  CHECK(render(countdown + output(fmt::format("m({})", limits::call_depth))) == "x");
  check_over("macro calls in progress",
             countdown + output(fmt::format("m({})", limits::call_depth + 1)));
  check_over("macro calls in progress", "{% macro m(a=m()) %}{% endmacro %}{{ m() }}");
  check_over("syntax in macro calls",
             "{% macro m() %}{{ m()" + repeat("~1", 240) + " }}{% endmacro %}{{ m() }}");
}

TEST_CASE("nested values") {
  CHECK(render(grown("0", "[ns.v]", limits::value_depth)).empty());
  for (const char* next : {"[ns.v]", "{'a': ns.v}", "{'a': ns.v}.get"}) {
    check_over("levels in a value", grown("0", next, limits::value_depth + 1));
  }
  check_over("levels in a value", grown("0", "[ns]", 1) + "{{ ns }}");
  check_over("items in a value", grown("0", "[ns.v, ns.v]", 30));
  // Freeing this chain must not recurse.
  CHECK(render(grown("0", "namespace(next=ns.v)", 60000)).empty());

  wgk::Value deep;
  for (int i = 0; i <= limits::value_depth; ++i) {
    deep = wgk::Value::Record{{"a", deep}};
  }
  CHECK(failure(ErrorCode::limit_exceeded, [&] { Value::from(deep); }) ==
        doctest::Contains("levels in a value"));
}

TEST_CASE("list sizes") {
  CHECK(render(output(fmt::format("range({}) | length", limits::list_items))) == "65536");
  for (const char* call : {"range(65537)", "range(1 / 0)", "range(10 ** 300, 10 ** 301)"}) {
    check_over("items in a list", output(call));
  }
  check_over("items in a list", grown("[0]", "ns.v + ns.v", 30));
  check_over("items in a list", grown("','", "ns.v ~ ns.v", 20) + "{{ ns.v.split(',') }}");
}

TEST_CASE("string and output sizes") {
  check_over("bytes of text", grown("'x'", "ns.v ~ ns.v", 40));
  const std::string wide = grown("'x'", "ns.v ~ ns.v", 15);
  for (const char* blowup : {"ns.v | replace('x', ns.v)", "range(60000) | join(ns.v)",
                             "'a' | indent(10 ** 12)", "[[[1]]] | tojson(indent=4000000)"}) {
    check_over("bytes of text", wide + output(blowup));
  }
  check_over("bytes of text", forever(std::string(1000, 'x')));
}

TEST_CASE("evaluation steps") {
  check_over("evaluation steps", forever(""));
  check_over("evaluation steps",
             "{% macro m(k) %}{{ m(k - 1) ~ m(k - 1) if k else '' }}{% endmacro %}{{ m(60) }}");

  Scope scope;
  scope.set("long", Value(List(limits::list_items, 0)));
  const Expression costly(repeat("1 in long or ", 8) + "0");
  CHECK(failure(ErrorCode::limit_exceeded, [&] { (void)costly.evaluate(scope); }) ==
        doctest::Contains("evaluation steps"));
}

TEST_CASE("work on a large value costs steps in proportion") {
  const std::string large = grown("'x'", "ns.v ~ ns.v", 20) + "{% set r = range(60000) %}";
  for (const char* work : {"ns.v | length", "ns.v | upper", "ns.v is lower", "ns.v == 1",
                           "'y' in ns.v", "{ns.v: 1}", "{}[ns.v]", "{}.get(ns.v)", "-1 in r",
                           "r | sort", "r | unique", "r[:]", "r + []", "r | tojson"}) {
    check_over("evaluation steps",
               large + "{% for i in range(100) %}{% set a = " + work + " %}{% endfor %}");
  }
}

}  // namespace
}  // namespace wgk::jinja
