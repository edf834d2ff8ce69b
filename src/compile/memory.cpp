#include <algorithm>

#include "compile/schedule.hpp"

namespace wgk::compile {
namespace {

/// The first and last step that uses a value.
struct Lifetime {
  std::size_t first = SIZE_MAX;
  std::size_t last = 0;
};

std::vector<Lifetime> lifetimes_of(const Schedule& schedule) {
  std::vector<Lifetime> lifetimes(schedule.values.size());
  std::size_t time = 0;
  for (const auto* steps : {&schedule.setup, &schedule.steps}) {
    for (const Schedule::Step& step : *steps) {
      for (const auto* places : {&step.ports, &step.scratch}) {
        for (const Schedule::Place& place : *places) {
          lifetimes[place.value] = {std::min(lifetimes[place.value].first, time), time};
        }
      }
      ++time;
    }
  }
  return lifetimes;
}

}  // namespace

// The largest values are placed first, so a buffer's size is that of its first.
void plan_memory(Schedule& schedule) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(schedule);
  std::vector<std::pair<std::uint64_t, std::size_t>> by_size;
  for (std::size_t index = 0; index < schedule.values.size(); ++index) {
    if (schedule.values[index].kind == Schedule::Value::Kind::temporary) {
      by_size.emplace_back(schedule.values[index].bytes(), index);
    }
  }
  std::ranges::sort(by_size, std::greater());
  std::vector<std::vector<Lifetime>> taken;
  for (const auto& [bytes, index] : by_size) {
    const Lifetime wanted = lifetimes[index];
    const auto overlaps = [&](const Lifetime& other) {
      return other.first <= wanted.last && wanted.first <= other.last;
    };
    const auto free = std::ranges::find_if(
        taken, [&](const auto& times) { return std::ranges::none_of(times, overlaps); });
    const auto buffer = static_cast<std::size_t>(free - taken.begin());
    if (buffer == taken.size()) {
      taken.emplace_back();
      schedule.buffers.push_back(bytes);
    }
    taken[buffer].push_back(wanted);
    schedule.values[index].index = buffer;
  }
}

}  // namespace wgk::compile
