#include <array>
#include <cmath>
#include <thread>

#include "jinja/fixture.hpp"

namespace wgk::jinja {
namespace {

doctest::String refusal(const std::string& text, const Files& files = {}) {
  return failure(ErrorCode::invalid_package, [&] { render(text, files); });
}

TEST_CASE("normalising turns whole floats into ints at any depth") {
  CHECK(evaluate("8 / 4").to_string() == "2.0");
  CHECK(evaluate("8 / 4").normalized().is_int());
  CHECK(evaluate("5 / 2").normalized().is_float());
  CHECK(evaluate("1 // 0").normalized().is_float());
  const Value nested = evaluate("{'a': [(1.0, 2)]}").normalized();
  CHECK(nested.to_string() == R"({"a": [[1, 2]]})");
  CHECK(nested.as_dict().find("a")->as_list()[0].as_list()[0].is_int());
  CHECK(Value::from(3.0).is_int());
  CHECK(Value::from({}).is_none());
  const Value shape = Value::list_of(std::array{2, 3});
  CHECK(shape.normalized().object() == shape.object());
}

TEST_CASE("only a whole number that fits is an int64") {
  CHECK(Value(-0x1p63).to_int64() == INT64_MIN);
  CHECK(Value::floating(4).to_int64() == 4);
  for (const Value& value : List{0x1p63, 0.5, HUGE_VAL, std::nan(""), "1", true, Value()}) {
    CHECK_FALSE(value.to_int64());
  }
}

TEST_CASE("keys with one hash stay apart, in the order they came") {
  REQUIRE(Name("costarring").hash == Name("liquid").hash);
  Dict dict{{"liquid", 1}, {"a", 2}};
  CHECK(dict.find("costarring") == nullptr);
  dict.set("costarring", 3);
  dict.set("liquid", 4);
  CHECK(Value(dict).to_string() == R"({"liquid": 4, "a": 2, "costarring": 3})");
}

TEST_CASE("a scope hides its parent, and a render changes neither") {
  Scope parent;
  parent.set("a", 1);
  parent.set("b", 2);
  Scope child(&parent);
  child.set("b", 3);
  CHECK(Template(splice("{{ a }}{{ b }}{% set a = 9 %}{{ a }}")).render(child) == "139");
  CHECK(Expression("a ~ b").evaluate(child).as_string() == "13");
  CHECK(Expression("a ~ b").evaluate(parent).as_string() == "12");
}

TEST_CASE("free names tell apart those that are only tested") {
  const Expression expression(
      "f(a.b, k=c) | default(d) if e is defined and g.h is not undefined and a is defined "
      "and c is none and i is defined else i or true or None");
  std::string names;
  for (const FreeName& free : expression.free_names()) {
    names += free.name + (free.only_tested ? "? " : " ");
  }
  CHECK(names == "f a c d e? g? i ");
}

TEST_CASE("a syntax error in an expression gives its column") {
  CHECK(failure(ErrorCode::invalid_package, [] { evaluate("a + * b"); }) ==
        R"(column 5: expected a value, got "*")");
  CHECK(failure(ErrorCode::invalid_package, [] { evaluate("1 }}{{ 2"); }) ==
        R"(column 3: expected an operator or the end, got "}")");
}

TEST_CASE("raise_exception carries the package's message alone") {
  CHECK_THROWS_WITH_AS(render("\n{% macro m() %}{{ raise_exception('k is ' ~ 3) }}{% endmacro %}"
                              "{{ m() }}"),
                       "k is 3", Raised);
}

TEST_CASE("includes are spliced as text") {
  const Files files{{"a", "A\n"}, {"open", "{% if true %}"}, {"outer", "<{% include 'a' %}>"}};
  CHECK(splice("x\n  {% include \"a\" %} \ny", files).text == "x\nA\ny");
  CHECK(splice("x {% include 'a' %}\ny", files).text == "x A\n\ny");
  CHECK(splice("x \n {%- include 'a' -%} \n y", files).text == "xA\ny");
  CHECK(splice("{% include 'outer' %}{% include 'a' %}", files).text == "<A\n>A\n");
  CHECK(render("{% include 'open' %}x{% endif %}", files) == "x");
}

TEST_CASE("the loader learns which file includes") {
  const Loader load = [](std::string_view path, std::string_view includer) {
    const std::string name = std::string(includer) + "/" + std::string(path);
    return SourceFile{name, path == "a" ? "{% include 'b' %}" : name};
  };
  CHECK(splice_includes({"root", "{% include 'a' %}"}, load).text == "root/a/b");
  CHECK(failure(ErrorCode::invalid_package, [] {
          splice_includes({"root", "{% include 'a' %}"});
        }) == R"(root:1: cannot include "a" here)");
}

TEST_CASE("a byte order mark and CRLF change nothing") {
  CHECK(render("\xEF\xBB\xBF{% if true %}\r\n {% include 'a' %}\r\n{% endif %}\r\nb\r\n",
               {{"a", "\xEF\xBB\xBFx\r\n"}}) == "x\nb");
}

TEST_CASE("output is UTF-8, whatever the template's encoding") {
  CHECK(render("// caf\xE9\n{% include 'a' %}", {{"a", "\xF0\n// café"}}) ==
        "// caf\uFFFD\n\uFFFD\n// café");
  CHECK(render("{{ 'éa'[0] }}{{ 'éa'[:1] }}{{ 'aé'[::-1] }}") == "éééa");
  CHECK(refusal(std::string("\xFF\xFE/\0/\0", 6)) ==
        doctest::Contains("if it is UTF-16, save it as UTF-8"));
}

TEST_CASE("errors name the original file and line") {
  const Files files{{"fine", "1\n2\n3\n"},
                    {"syntax", "\n{{ 1 + }}\n"},
                    {"macro", "{% macro m() %}\n\n  {{ a + 1 }}\n{% endmacro %}\n"},
                    {"a", "{% include 'b' %}"},
                    {"b", "\n{% include 'a' %}"}};
  CHECK(refusal("{% include 'syntax' %}", files) == R"(syntax:2: expected a value, got "}}")");
  CHECK(refusal("{% include 'macro' %}\n{{ m() }}", files) ==
        R"(macro:3: cannot apply "+" to undefined and an integer)");
  CHECK(refusal("{% include 'fine' %}\n  {% if true %}\n  {# #}\n{{ f() }}{% endif %}", files) ==
        R"(main:4: cannot call "f", which is undefined)");
  CHECK(refusal("{% macro m() %}\nx{% endmacro %}\n{{ m() | round }}") ==
        R"(main:3: unknown filter "round")");
  CHECK(refusal("{% if false %}\n{% elif 1 | default %}\n{% endif %}") ==
        R"(main:2: the filter "default" needs brackets)");
  CHECK(refusal("\n{% for i in [] %}\n{% if i %}{% endif %}\n") ==
        "main:2: this block has no {% endfor %}");
  CHECK(refusal("\n\n{% include 'gone' %}") == "main:3: no such file");
  CHECK(refusal("{% include 'a' %}", files) ==
        "b:2: the includes form a cycle: main -> a -> b -> a");
}

TEST_CASE("the documented differences from @huggingface/jinja") {
  CHECK(evaluate("'ab'[5]").is_undefined());
  CHECK(evaluate("[] | first").is_undefined());
  CHECK(evaluate("'é' | upper").as_string() == "é");
  CHECK(refusal("{{ range }}") == "main:1: cannot print a function; call it with ()");
  CHECK(
      refusal("{% macro m() %}{% break %}{% endmacro %}{% for i in [1] %}{{ m() }}{% endfor %}") ==
      "main:1: break and continue must be inside a loop");
  CHECK(refusal("{% set ns = namespace() %}{% macro m() %}{% set ns.c = caller %}{% endmacro %}"
                "{% call m() %}{% endcall %}{{ ns.c() }}") ==
        "main:1: caller() is used outside its call block");
}

TEST_CASE("threads share a template, an expression and a scope") {
  Scope shared;
  shared.set("items", Value::list_of(std::array{"a", "b"}));
  const Template shader(splice("{% for item in items %}{{ item ~ id }}{% endfor %}"));
  const Expression expression("items[1] ~ id");
  std::array<int, 4> correct{};
  std::vector<std::thread> threads;
  threads.reserve(correct.size());
  for (std::size_t id = 0; id < correct.size(); ++id) {
    threads.emplace_back([&, id] {
      Scope scope(&shared);
      scope.set("id", id);
      const std::string expected = "a" + std::to_string(id) + "b" + std::to_string(id);
      for (int run = 0; run < 200; ++run) {
        correct[id] += shader.render(scope) == expected &&
                       expression.evaluate(scope).as_string() == expected.substr(2);
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  CHECK(correct == std::array{200, 200, 200, 200});
}

}  // namespace
}  // namespace wgk::jinja
