// Where a language model's step spends its GPU time.
// Usage: decoder_steps MODEL stored|int8|int4 TOKENS@PAST... [-- TUNABLE=N,... ...]
// Each set of tunables after `--` is timed in turn, and applies to every package that has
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
  const std::vector<wgk::api::PassTime> passes = wgk::api::time_passes(step, 5);
  for (std::size_t index = 0; index < passes.size(); ++index) {
    // What follows a product tells which one it is.
    const std::string next = index + 1 < passes.size() ? passes[index + 1].name : "the end";
    auto& [count, total] =
        kernels[passes[index].name + ", before " + next.substr(0, next.find(':'))];
    ++count;
    total += passes[index].seconds;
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
  const wgk::LanguageModel model(gpu, words[1], {.weights = kinds.at(words[2]), .context = 4608});
  for (const std::string& settings :
       split == words.end() ? Words{""} : Words(split + 1, words.end())) {
    fmt::print("{} {} {}\n", words[1], words[2], settings);
    wgk::api::set_chooser(gpu, chooser_for(settings));
    std::for_each(words.begin() + 3, split, [&](const std::string& size) { report(model, size); });
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
