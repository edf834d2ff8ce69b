#include "testing/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace wgk::testing {

unsigned core_count() {
  static const unsigned cores = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  return cores;
}

void on_threads(unsigned threads, const std::function<void(unsigned)>& work) {
  std::vector<std::future<void>> others;
  for (unsigned thread = 1; thread < threads; ++thread) {
    others.push_back(std::async(std::launch::async, std::cref(work), thread));
  }
  work(0);
  for (std::future<void>& other : others) {
    other.get();
  }
}

void parallel_ranges(std::size_t count, std::size_t step,
                     const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t threads = std::min<std::size_t>(ceil_div(count, step), core_count());
  std::atomic<std::size_t> next = 0;
  on_threads(static_cast<unsigned>(threads), [&](unsigned) {
    for (std::size_t begin = next.fetch_add(step); begin < count; begin = next.fetch_add(step)) {
      work(begin, std::min(begin + step, count));
    }
  });
}

}  // namespace wgk::testing
