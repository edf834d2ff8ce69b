#include <limits>

#include "plan/fixture.hpp"

namespace wgk::plan::test {
namespace {

constexpr ErrorCode invalid = ErrorCode::invalid_argument;

Request with(Values Request::* kind, const std::string& name, Value value) {
  Request request = request_for({2, 3});
  (request.*kind)[name] = std::move(value);
  return request;
}

Request attribute(const std::string& name, Value value) {
  return with(&Request::attributes, name, std::move(value));
}

Request argument(const std::string& name, Value value) {
  return with(&Request::arguments, name, std::move(value));
}

Request tunable(const std::string& name, Value value) {
  return with(&Request::tunables, name, std::move(value));
}

}  // namespace

TEST_CASE("attributes take defaults and obey their constraints") {
  const Planner planner = demo(R"({
    "attributes": {"axis": {"default": -1}, "axes": {"default": []}, "flag": {"default": 1},
                   "rate": {}},
    "attributeConstraints": {"flag": {"values": [0, 1]}, "rate": {"values": [0.1]}}})",
                               "{{ attrs.axis }} {{ attrs.flag + 0 }} {{ has(attrs, 'rate') }}");
  CHECK(wgsl_of(planner) == "-1 1 false");
  CHECK(wgsl_of(planner, attribute("axis", 2.0)) == "2 1 false");
  CHECK(wgsl_of(planner, attribute("flag", false)) == "-1 0 false");
  CHECK(wgsl_of(planner, attribute("rate", 0.1F)) == "-1 1 true");
  check_refused(planner, attribute("flag", 2), invalid, {R"("flag" must be one of 0, 1, got 2)"});
  check_refused(planner, attribute("axis", "last"), invalid, {R"("axis" must be a number)"});
  check_refused(planner, attribute("axes", 1), invalid, {R"("axes" must be a list)"});
  check_refused(planner, attribute("flga", 1), invalid, {R"(did you mean "flag")"});
  check_refused(
      demo(R"({"attributes": {"to": {}}, "attributeConstraints": {"to": {"required": true}}})"),
      request_for({1}), invalid, {R"(missing attribute "to")"});
}

TEST_CASE("arguments are checked against their kind") {
  const Planner planner = demo(R"({"args": {
    "count": {"kind": "u32", "required": false}, "i": {"kind": "i32", "required": false},
    "f": {"kind": "f32", "required": false}, "b": {"kind": "bool", "required": false},
    "s": {"kind": "string", "required": false, "oneOf": ["a", "b"]}}})",
                               "{{ args.count }}{{ args.i }}{{ args.f }}{{ args.b }}{{ args.s }}");
  CHECK(wgsl_of(planner, argument("count", 4294967295)) == "4294967295");
  CHECK(wgsl_of(planner, argument("i", -5)) == "-5");
  CHECK(wgsl_of(planner, argument("f", 0.5)) == "0.5");
  CHECK(wgsl_of(planner, argument("b", 1)) == "true");
  CHECK(wgsl_of(planner, argument("s", "b")) == "b");
  check_refused(planner, argument("count", -1), invalid, {"0 to 4294967295, got -1"});
  check_refused(planner, argument("count", 1.5), invalid, {"got 1.5"});
  check_refused(planner, argument("i", 2147483648), invalid, {"got 2147483648"});
  check_refused(planner, argument("f", "1"), invalid, {"must be a number"});
  check_refused(planner, argument("b", 2), invalid, {"true or false"});
  check_refused(planner, argument("s", "c"), invalid, {R"(one of "a", "b", got "c")"});
  check_refused(planner, argument("cuont", 1), invalid, {R"(did you mean "count")"});
  check_refused(demo(R"({"args": {"k": {"kind": "u32"}}})"), request_for({1}), invalid,
                {R"(missing argument "k")"});
}

TEST_CASE("a variant's tunables apply after selection, and the request's override all") {
  const Planner planner = demo(R"({
    "tunables": {"WIDTH": {"default": 1}}, "derive": {"early": "tunables.WIDTH"},
    "variants": [{"id": "a", "when": ["tunables.WIDTH != 2"], "derive": {"late": "tunables.WIDTH"},
                  "tunables": {"WIDTH": {"default": 2}, "OWN": {"default": 5}}}]})",
                               "{{ early }} {{ late }} {{ tunables.OWN }}");
  CHECK(wgsl_of(planner) == "1 2 5");
  CHECK(wgsl_of(planner, tunable("WIDTH", 3)) == "3 3 5");
  CHECK(wgsl_of(planner, tunable("OWN", 6)) == "1 2 6");
  check_refused(planner, tunable("WIDHT", 3), invalid, {R"(did you mean "WIDTH")"});
  check_refused(planner, tunable("WIDTH", "wide"), invalid, {"must be a number"});
  check_refused(planner, tunable("OWN", std::numeric_limits<double>::infinity()), invalid,
                {"finite"});
}

TEST_CASE("a caller's text reaches a shader only as plain words, or as the manifest spells it") {
  const Planner planner = demo(R"j({
    "attributes": {"free": {}, "usual": {"default": "a + b"}, "listed": {}},
    "attributeConstraints": {"listed": {"values": ["f(x)"]}},
    "args": {"text": {"kind": "string", "required": false}},
    "tunables": {"MODE": {"default": "fast"}}})j",
                               "{{ attrs.free }}|{{ attrs.usual }}|{{ attrs.listed }}");
  CHECK(wgsl_of(planner, attribute("free", "SAME_UPPER")) == "SAME_UPPER|a + b|");
  CHECK(wgsl_of(planner, attribute("free", "...ij, jk->...ik")) == "...ij, jk->...ik|a + b|");
  CHECK(wgsl_of(planner, attribute("usual", "a + b")) == "|a + b|");
  CHECK(wgsl_of(planner, attribute("listed", "f(x)")) == "|a + b|f(x)");

  for (const std::string& text :
       std::vector<std::string>{"0; y[0] = 1", "f(x)", "a\nb", "a - b", "a > b", "params.count",
                                "*/", "{{ 1 }}", "a\u2028b", std::string(1025, 'a')}) {
    CAPTURE(text);
    for (const Request& request :
         {attribute("free", text), attribute("usual", text), argument("text", text),
          tunable("MODE", text), attribute("free", std::vector{text}),
          attribute("free", Value::Record{{text, 1}})}) {
      check_refused(planner, request, invalid, {"letters, digits"});
    }
  }
}

}  // namespace wgk::plan::test
