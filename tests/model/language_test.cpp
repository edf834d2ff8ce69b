// What generation costs. The Python tests hold its results to a reference.
#include <malloc.h>

#include "llama.hpp"

namespace wgk::test {
namespace {

std::vector<Token> reply(const LanguageModel& model, const std::vector<Token>& prompt,
                         const GenerateOptions& options) {
  std::vector<Token> tokens;
  std::ranges::copy(model.generate(prompt, options), std::back_inserter(tokens));
  return tokens;
}

std::uint64_t dispatches_of(const LanguageModel& model, const std::vector<Token>& prompt,
                            std::int64_t count = 1) {
  const std::uint64_t before = shared_device().statistics().dispatches;
  CHECK(std::ssize(reply(model, prompt, {.max_tokens = count})) == count);
  return shared_device().statistics().dispatches - before;
}

}  // namespace

TEST_CASE("a token takes five dispatches a layer") {
  for (const Weights weights : {Weights::as_stored, Weights::int4}) {
    const auto count = [&](std::int64_t layers) {
      const LanguageModel model(shared_device(), TempFolder(llama_files(layers)).path(),
                                {.weights = weights});
      shared_device().wait();
      return dispatches_of(model, {1}, 4);
    };
    CHECK(count(3) - count(1) == 4 * 2 * 5);
  }
}

TEST_CASE("a later turn runs only the tokens that the cache lacks") {
  const LanguageModel model(shared_device(), TempFolder(llama_files(1)).path(), {.chunk = 1});
  shared_device().wait();
  const std::uint64_t step = dispatches_of(model, {9});
  std::vector<Token> history{1, 2, 3, 4, 5};
  CHECK(dispatches_of(model, history) == 5 * step);
  std::ranges::copy(reply(model, history, {.max_tokens = 6}), std::back_inserter(history));
  history.insert(history.end(), {7, 8});
  CHECK(dispatches_of(model, history) == 3 * step);
  CHECK(dispatches_of(model, {1, 2, 3, 0, 0}) == 2 * step);
}

TEST_CASE("weights stay packed, tied ones are held once, and the load tells its progress") {
  constexpr std::int64_t width = 256;
  constexpr std::int64_t vocabulary = 2048;
  const TempFolder folder(llama_files(1, width, vocabulary));
  for (const auto& [weights, layer_bits, table_bits] : {std::tuple(Weights::as_stored, 16.0, 16.0),
                                                        {Weights::int8, 8.5, 8.5},
                                                        {Weights::int4, 4.5, 8.5}}) {
    const std::uint64_t before = shared_device().statistics().live_bytes;
    std::pair<std::uint64_t, std::uint64_t> last;
    const auto progress = [&](std::uint64_t done, std::uint64_t total) {
      CHECK(done > last.first);
      last = {done, total};
    };
    const LanguageModel model(shared_device(), folder.path(),
                              {.weights = weights, .context = 4, .progress = progress});
    CHECK(last.first == last.second);
    const double bytes = width * (7 * width * layer_bits + vocabulary * table_bits) / 8;
    CHECK(static_cast<double>(shared_device().statistics().live_bytes - before) ==
          doctest::Approx(bytes * 1.1).epsilon(0.1));
  }
  const auto cancel = [](std::uint64_t, std::uint64_t) { throw std::out_of_range("enough"); };
  CHECK_THROWS_AS(LanguageModel(shared_device(), folder.path(), {.progress = cancel}),
                  std::out_of_range);
}

TEST_CASE("memory is flat over a long run of tokens") {
  const LanguageModel model(shared_device(), TempFolder(llama_files(1)).path());
  const auto held = [&] {
    shared_device().wait();
    const Statistics now = shared_device().statistics();
    const struct mallinfo heap = mallinfo();
    return std::pair(now.live_bytes + now.pooled_bytes, std::int64_t{heap.uordblks} + heap.hblkhd);
  };
  constexpr std::int64_t stretch = 1000 / (sanitizer_slowdown > 1 ? 50 : 1);
  std::vector<std::int64_t> growths;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const auto before = held();
    CHECK(reply(model, {1}, {.max_tokens = stretch, .temperature = 1, .seed = seed}).size() ==
          stretch);
    CHECK((seed < 2 || held().first == before.first));
    growths.push_back(held().second - before.second);
  }
  std::ranges::sort(growths);
  CHECK((sanitizer_slowdown > 1 || growths[growths.size() / 2] < 64 * stretch));
}

TEST_CASE("a generation outlives its model, and can be dropped in flight") {
  const TempFolder folder(llama_files(1));
  const LanguageModel model(shared_device(), folder.path());
  const std::vector<Token> wanted = reply(model, {3, 4}, {.max_tokens = 5});
  Generation<Token> orphan = LanguageModel(shared_device(), folder.path()).generate({3, 4});
  for (const Token token : wanted) {
    CHECK(orphan.next() == token);
    Generation<RowToken> dropped = model.generate_batch({{3, 4}, {5}});
    CHECK(std::ranges::next(dropped.begin(), 3) != dropped.end());
  }
  CHECK(reply(model, {3, 4}, {.max_tokens = 5}) == wanted);
}

}  // namespace wgk::test
