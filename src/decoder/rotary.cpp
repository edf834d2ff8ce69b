#include "decoder/rotary.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "graph/constants.hpp"

namespace wgk::decoder {

std::vector<float> rotary_frequencies(const Config& parameters, double theta, std::int64_t depth) {
  const char* key = parameters.find("rope_type") != nullptr ? "rope_type" : "type";
  const std::string type = parameters.text(key, "default");
  if (type != "default" && type != "linear" && type != "llama3") {
    parameters.refuse(key, "it has default, linear and llama3");
  }
  parameters.require_neutral(R"({"partial_rotary_factor": 1, "mrope_section": null})");
  const double base = parameters.real("rope_theta", theta);
  const double factor = type == "default" ? 1 : parameters.real("factor");
  if (base == 0 || factor == 0) {
    parameters.fault(base == 0 ? "rope_theta" : "factor", "above 0");
  }
  std::vector<float> frequencies;
  for (std::int64_t place = 0; place < depth; place += 2) {
    const double frequency =
        std::pow(base, -static_cast<double>(place) / static_cast<double>(depth));
    double unscaled = 0;
    // Llama 3 slows only the pairs that turned few times within the length it was first trained on.
    if (type == "llama3") {
      const double low = parameters.real("low_freq_factor");
      const double high = parameters.real("high_freq_factor");
      const double turns =
          frequency * parameters.real("original_max_position_embeddings") / (2 * std::numbers::pi);
      unscaled = turns > high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    }
    frequencies.push_back(static_cast<float>(frequency * std::lerp(1 / factor, 1.0, unscaled)));
  }
  return frequencies;
}

std::array<graph::ConstantPtr, 2> rotary_tables(const std::vector<float>& frequencies,
                                                std::int64_t positions) {
  const auto table = [&](bool is_sine) {
    const auto read = [frequencies, is_sine](std::uint64_t first, std::span<std::byte> rows) {
      for (std::size_t index = 0; index < rows.size() / sizeof(float); ++index) {
        // In float32, as the models were trained.
        const std::uint64_t position = first + index / frequencies.size();
        const float angle = static_cast<float>(position) * frequencies[index % frequencies.size()];
        const float value = is_sine ? std::sin(angle) : std::cos(angle);
        std::memcpy(&rows[index * sizeof value], &value, sizeof value);
      }
    };
    return graph::by_rows({DType::float32, {positions, std::ssize(frequencies)}}, read);
  };
  return {table(false), table(true)};
}

}  // namespace wgk::decoder
