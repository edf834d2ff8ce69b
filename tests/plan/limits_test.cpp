#include "plan/fixture.hpp"
#include "support.hpp"

namespace wgk::plan::test {
namespace {

using wgk::test::repeat;

void check_over(const std::string& patch, const std::string& shader) {
  const Planner planner = demo(patch, shader);
  CHECK(wgk::test::quick_refusal([&] { std::ignore = planner.plan(request_for({1})); }) ==
        doctest::Contains("this call is over the limit of 8388608 evaluation steps"));
}

std::string repeated(int count, std::string_view pass) {
  return fmt::format(
      R"({{"variants": [{{"id": "a", "passes": [{{"repeat": {{"count": {}}}, "passes": [{}]}}]}}]}})",
      count, pass);
}

}  // namespace

TEST_CASE("passes that are each within the limits are limited together") {
  check_over(repeated(65535, "{}"), std::string(1000000, ' '));
  check_over(repeated(65535, "{}"), "{% for i in range(60000) %}{% endfor %}");
  check_over(repeated(65535, R"j({"derive": {"a": "fill(0, 60000)"}})j"), "");
  check_over(repeated(65535, R"({"derive": {"a": [)" + repeat("0, ", 1000) + "0]}}"), "");
  CHECK(demo(repeated(4096, "{}"), std::string(8000, ' ')).plan(request_for({1})).passes.size() ==
        4096);
}

TEST_CASE("so are the clauses of variants, those that fail too") {
  for (const char* ending : {"== 0", "+ none"}) {
    std::string variants;
    for (int n = 0; n < 1000; ++n) {
      variants +=
          fmt::format(R"({{"id": "a{}", "when": ["fill(0, 60000) | length {}"]}},)", n, ending);
    }
    check_over(R"({"variants": [)" + variants + R"({"id": "last"}]})", "");
  }
}

}  // namespace wgk::plan::test
