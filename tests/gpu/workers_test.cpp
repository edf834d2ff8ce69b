#include "api/workers.hpp"

#include <numeric>

#include "toys.hpp"

namespace wgk::test {

TEST_CASE("workers run each job once, and throw the first job's failure") {
  api::Workers workers(3);
  workers.expect_jobs();
  for (std::size_t count = 0; count < 200; ++count) {
    std::vector<int> runs(count);
    workers.for_each(count, [&](std::size_t job) { ++runs[job]; });
    CHECK(runs == std::vector<int>(count, 1));
  }
  const auto fail_from_three = [](std::size_t job) {
    if (job >= 3) {
      throw Error(ErrorCode::unsupported, "job " + std::to_string(job));
    }
  };
  check_throws(ErrorCode::unsupported, {"job 3"}, [&] { workers.for_each(9, fail_from_three); });
}

TEST_CASE("a read of many pieces puts each in its place") {
  Words words(11'000'003);
  std::iota(words.begin(), words.end(), 0);
  CHECK((upload_row(new_device(), words).read<std::uint32_t>() == words));
}

}  // namespace wgk::test
