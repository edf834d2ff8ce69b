#include "jinja/expression.hpp"

#include "fuzz/scope.hpp"
#include "fuzz/target.hpp"

void wgk::fuzz::consume(std::string_view input) {
  std::ignore = jinja::Expression(input).evaluate(scope()).normalized().to_string();
}
