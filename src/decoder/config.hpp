#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

#include "core/json.hpp"
#include "wgk/generation_options.hpp"

namespace wgk::decoder {

/// An object of a JSON file of settings, where null is the same as nothing. Failures name the file
/// and the key.
class Config {
 public:
  /// Empty for an empty path.
  explicit Config(const std::filesystem::path& path);

  /// Adds the keys that it lacks.
  void fill_in(std::string_view defaults);
  [[nodiscard]] const Json& json() const { return json_; }
  [[nodiscard]] const Json* find(const std::string& key) const;
  /// Empty if there is none.
  [[nodiscard]] Config operator[](const std::string& key) const;

  // With no `fallback`, the key is required.
  [[nodiscard]] std::int64_t count(const std::string& key,
                                   std::optional<std::int64_t> fallback = {},
                                   std::int64_t least = 1) const;
  [[nodiscard]] double real(const std::string& key, std::optional<double> fallback = {}) const;
  [[nodiscard]] bool flag(const std::string& key) const;
  [[nodiscard]] std::string text(const std::string& key,
                                 const std::optional<std::string>& fallback = {}) const;
  /// A lone item counts as a list.
  [[nodiscard]] std::vector<Token> tokens(const std::string& key) const;

  /// For a setting that wgk does not implement.
  [[noreturn]] void refuse(const std::string& key, std::string_view advice = "") const;
  /// Refuses each of these keys, unless it is missing or has the value given here.
  void require_neutral(std::string_view neutral) const;
  [[noreturn]] void fault(const std::string& key, std::string_view wanted) const;

 private:
  Config(Json json, std::string place) : json_(std::move(json)), place_(std::move(place)) {}

  Json json_ = Json::object();
  std::string place_;  ///< "config.json: rope_scaling."
};

/// How a model samples unless it is told otherwise.
struct Sampling {
  /// `search` is a generation_config.json, or that part of a genai_config.json. `model` may have
  /// the stop tokens instead.
  Sampling(const Config& search, const Config& model);

  /// With everything that is optional but `max_tokens` and `seed`. Throws for a value out of range.
  [[nodiscard]] GenerateOptions completed(GenerateOptions options) const;

  bool samples;
  GenerateOptions defaults;
};

}  // namespace wgk::decoder
