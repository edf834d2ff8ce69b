#include "core/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "support.hpp"

namespace wgk::test {
namespace {

Json parse(std::string_view text) { return parse_json(text, "a.json", ErrorCode::invalid_file); }

doctest::String refusal(std::string_view text) {
  return failure(ErrorCode::invalid_file, [&] { parse(text); });
}

TEST_CASE("keys keep their order, whatever the line ends or byte order mark") {
  CHECK(parse("\xEF\xBB\xBF{\r\n\"b\": [1, -2, 0.5],\r\n\"a\": {\"z\": null}}\r\n").dump() ==
        R"({"b":[1,-2,0.5],"a":{"z":null}})");
}

TEST_CASE("a fault in JSON names the file and the line") {
  CHECK(refusal("{\n\"a\": 1,\n}") == doctest::Contains("a.json:3: not valid JSON"));
  CHECK(refusal("[1,\n2 3\n]") == doctest::Contains("a.json:2: not valid JSON"));
  CHECK(refusal("{\"a\": 1,\n\"a\": 2}") == R"(a.json:2: the key "a" is repeated)");
  for (const char* text : {"", "1 2", "[1e999]", "\"\xFF\"", "// no\n1"}) {
    CHECK(refusal(text) == doctest::Contains("a.json:1: not valid JSON"));
  }
  CHECK(refusal(std::string_view("\xFF\xFE{\0}\0", 6)) == doctest::Contains("UTF-16"));
}

TEST_CASE("JSON nests 64 deep and no deeper") {
  CHECK(parse(std::string(64, '[') + std::string(64, ']')).is_array());
  CHECK(refusal(std::string(65, '[') + std::string(65, ']')) == doctest::Contains("64 deep"));
  CHECK(refusal(std::string(1000000, '[')) == doctest::Contains("64 deep"));
}

TEST_CASE("values keep whole numbers exact, and spell out what JSON lacks") {
  const Json json = parse(R"({"n": 9007199254740993, "list": [true, null, "a\"", 1.5]})");
  CHECK(to_json(to_value(json)) == json);
  CHECK(to_string(to_value(json)) ==
        R"({"n": 9007199254740993, "list": [true, null, "a\"", 1.5]})");
  CHECK(to_value(parse("18446744073709551615")) == Value(0x1p64));
  CHECK(to_json(Value::List{-HUGE_VAL, std::nan("")}).dump() == R"(["-Infinity","NaN"])");
}

}  // namespace
}  // namespace wgk::test
