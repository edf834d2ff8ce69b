// Where a language model's step spends its GPU time.
// Usage: decoder_steps MODEL stored|int8|int4 TOKENS@PAST... [-- TUNABLE=N,... ...]
// Each set of tunables after `--` loads the model again, and applies to every package that has
// them.

#include <fmt/format.h>

#include <exception>
#include <map>
#include <sstream>

#include "api/internal.hpp"
#include "api/timing.hpp"
#include "bench/timer.hpp"

namespace {

using Words = std::vector<std::string>;

wgk::api::Chooser chooser_for(const std::string& settings) {
  wgk::Values wanted;
  std::istringstream list(settings);
  for (std::string name, value; std::getline(list, name, '=') && std::getline(list, value, ',');) {
    wanted[name] = std::stoll(value);
  }
  return [wanted](const wgk::package::Package& package, const wgk::plan::Request&) {
    wgk::api::Choice choice{.tunables = wanted};
    std::erase_if(choice.tunables, [&](const auto& tunable) {
      return package.manifest().domain != "wgk" ||
             wgk::package::find_named(package.manifest().tunables, tunable.first) == nullptr;
    });
    return choice;
  };
}

void report(const wgk::LanguageModel& model, const std::string& size) {
  const wgk::PreparedCall step =
      wgk::api::prepare_step(model, std::stoll(size), std::stoll(size.substr(size.find('@') + 1)));
  const double seconds = wgk::bench::time_call(step, 0.01);
  fmt::print("{}: {:.1f} us in {} dispatches. Each timed alone, which adds a little:\n", size,
             seconds * 1e6, step.dispatch_count());
  std::map<std::string, std::pair<int, double>> kernels;
  for (const auto& [name, time] : wgk::api::time_passes(step, 5)) {
    ++kernels[name].first;
    kernels[name].second += time;
  }
  for (const auto& [name, total] : kernels) {
    fmt::print("  {:4} x {:8.2f} us  {}\n", total.first, total.second * 1e6 / total.first, name);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Words words(argv, argv + argc);
  const auto split = std::ranges::find(words, "--");
  const std::map<std::string, wgk::Weights> kinds{{"stored", wgk::Weights::as_stored},
                                                  {"int8", wgk::Weights::int8},
                                                  {"int4", wgk::Weights::int4}};
  if (split - words.begin() < 4 || !kinds.contains(words[2])) {
    fmt::print(
        stderr,
        "usage: decoder_steps MODEL stored|int8|int4 TOKENS@PAST... [-- TUNABLE=N,... ...]\n");
    return 2;
  }
  const wgk::Device gpu;
  for (const std::string& settings :
       split == words.end() ? Words{""} : Words(split + 1, words.end())) {
    fmt::print("{} {} {}\n", words[1], words[2], settings);
    wgk::api::set_chooser(gpu, chooser_for(settings));
    const wgk::LanguageModel model(gpu, words[1], {.weights = kinds.at(words[2]), .context = 4608});
    std::for_each(words.begin() + 3, split, [&](const std::string& size) { report(model, size); });
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
