#include "jinja/budget.hpp"

namespace wgk::jinja {

void over_limit(std::size_t limit, std::string_view what) {
  fail(ErrorCode::limit_exceeded, "over the limit of {} {}", limit, what);
}

}  // namespace wgk::jinja
