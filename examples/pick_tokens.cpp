// Picks the likeliest tokens from a language model's logits. Softmax and TopK are chained on the
// GPU in one submit, and only the winners come back.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>
#include <wgk/wgk.hpp>

int main() {
  constexpr std::int64_t vocabulary = 151936;
  // Three tokens stand out, with odds of 5 : 3 : 2.
  std::vector<float> data(vocabulary, -30);
  data[785] = std::log(5.0F);
  data[151643] = std::log(3.0F);
  data[32] = std::log(2.0F);

  const wgk::Device gpu;
  const wgk::Tensor logits = gpu.upload(data, {1, vocabulary});
  const auto [values, indices] = wgk::top_k(wgk::softmax(logits), 50);

  // The first read submits both operators.
  const std::vector<std::int64_t> tokens = indices.read<std::int64_t>();
  std::cout << "submits: " << gpu.statistics().submits << '\n';
  const std::vector<float> probabilities = values.read<float>();
  std::cout.precision(3);
  for (int rank = 0; rank < 3; ++rank) {
    std::cout << "token " << tokens[rank] << ": " << probabilities[rank] << '\n';
  }
}
