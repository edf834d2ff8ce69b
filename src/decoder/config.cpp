#include "decoder/config.hpp"

#include <cfloat>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace wgk::decoder {
namespace {

// An index of shards lists every tensor.
constexpr std::uint64_t max_config_bytes = 1U << 24U;
constexpr std::int64_t max_count = std::int64_t{1} << 30;

void check_range(std::string_view name, double value, bool is_within, std::string_view range) {
  if (!is_within) {
    fail(ErrorCode::invalid_argument, "{} is {}, but must be {}", name, value, range);
  }
}

}  // namespace

Config::Config(const std::filesystem::path& path) : place_(path.string() + ": ") {
  if (!path.empty()) {
    json_ = parse_json(read_file(path, max_config_bytes), path.string(), ErrorCode::invalid_file);
  }
  if (!json_.is_object()) {
    fail(ErrorCode::invalid_file, "{}it must hold an object", place_);
  }
}

void Config::fill_in(std::string_view defaults) {
  const Json parsed = Json::parse(defaults);
  for (const auto& entry : parsed.items()) {
    json_.emplace(entry.key(), Json(entry.value()));
  }
}

const Json* Config::find(const std::string& key) const {
  const auto found = json_.find(key);
  return found == json_.end() || found->is_null() ? nullptr : &*found;
}

Config Config::operator[](const std::string& key) const {
  const Json* value = find(key);
  if (value != nullptr && !value->is_object()) {
    fault(key, "an object");
  }
  return {value != nullptr ? *value : Json::object(), place_ + key + "."};
}

std::int64_t Config::count(const std::string& key, std::optional<std::int64_t> fallback,
                           std::int64_t least) const {
  if (find(key) == nullptr && fallback) {
    return *fallback;
  }
  const double number = real(key);
  if (number < static_cast<double>(least) || number > max_count || number != std::floor(number)) {
    fault(key, fmt::format("a whole number from {} to {}", least, max_count));
  }
  return static_cast<std::int64_t>(number);
}

double Config::real(const std::string& key, std::optional<double> fallback) const {
  const Json* value = find(key);
  if (value != nullptr ? !value->is_number() || value->get<double>() < 0 : !fallback) {
    fault(key, "a number that is not negative");
  }
  return value != nullptr ? value->get<double>() : fallback.value_or(0);
}

bool Config::flag(const std::string& key) const {
  const Json* value = find(key);
  if (value != nullptr && !value->is_boolean()) {
    fault(key, "true or false");
  }
  return value != nullptr && value->get<bool>();
}

std::string Config::text(const std::string& key, const std::optional<std::string>& fallback) const {
  const Json* value = find(key);
  if (value != nullptr ? !value->is_string() : !fallback) {
    fault(key, "a string");
  }
  return value != nullptr ? value->get<std::string>() : fallback.value_or("");
}

std::vector<Token> Config::tokens(const std::string& key) const {
  std::vector<Token> ids;
  for (const Json& item : json_.value(key, Json())) {
    if (!item.is_number_integer()) {
      fault(key, "a token's id, or a list of them");
    }
    ids.push_back(item.get<Token>());
  }
  return ids;
}

void Config::refuse(const std::string& key, std::string_view advice) const {
  fail(ErrorCode::unsupported, "{}{} is {:.200}, which wgk does not implement{}{}", place_, key,
       json_.value(key, Json()).dump(), advice.empty() ? "" : "; ", advice);
}

void Config::require_neutral(std::string_view neutral) const {
  const Json parsed = Json::parse(neutral);
  for (const auto& entry : parsed.items()) {
    if (const Json* value = find(entry.key()); value != nullptr && *value != entry.value()) {
      refuse(entry.key());
    }
  }
}

void Config::fault(const std::string& key, std::string_view wanted) const {
  fail(ErrorCode::invalid_file, "{}{} is {:.200}, but must be {}", place_, key,
       find(key) != nullptr ? find(key)->dump() : "missing", wanted);
}

Sampling::Sampling(const Config& search, const Config& model)
    : samples(search.flag("do_sample")),
      defaults{
          .temperature = search.real("temperature", 1),
          .top_k = search.count("top_k", 0, -1),
          .top_p = search.real("top_p", 1),
          .min_p = search.real("min_p", 0),
          .repetition_penalty = search.real("repetition_penalty", 1),
          .stop_tokens =
              (search.find("eos_token_id") != nullptr ? search : model).tokens("eos_token_id")} {
  search.require_neutral(R"({
    "num_beams": 1, "typical_p": 1, "epsilon_cutoff": 0, "eta_cutoff": 0, "top_h": null,
    "penalty_alpha": 0, "no_repeat_ngram_size": 0, "min_length": 0, "min_new_tokens": 0,
    "bad_words_ids": [], "suppress_tokens": [], "begin_suppress_tokens": [], "sequence_bias": [],
    "forced_bos_token_id": null, "forced_eos_token_id": null, "guidance_scale": 1,
    "exponential_decay_length_penalty": null, "encoder_repetition_penalty": 1,
    "encoder_no_repeat_ngram_size": 0, "dola_layers": null, "watermarking_config": null})");
  defaults.top_k = std::max<std::int64_t>(defaults.top_k.value_or(0), 0);
}

GenerateOptions Sampling::completed(GenerateOptions options) const {
  const bool draws = samples || options.top_k || options.top_p || options.min_p;
  const auto fill = [&](auto GenerateOptions::* member) {
    options.*member = options.*member ? options.*member : defaults.*member;
    return (options.*member).value();
  };
  options.temperature = draws ? options.temperature : options.temperature.value_or(0);
  const double temperature = fill(&GenerateOptions::temperature);
  const auto top_k = static_cast<double>(fill(&GenerateOptions::top_k));
  const double top_p = fill(&GenerateOptions::top_p);
  const double min_p = fill(&GenerateOptions::min_p);
  const double penalty = fill(&GenerateOptions::repetition_penalty);
  const auto max_tokens = static_cast<double>(options.max_tokens.value_or(0));
  fill(&GenerateOptions::stop_tokens);
  check_range("max_tokens", max_tokens, max_tokens >= 0, "0 or more");
  check_range("temperature", temperature, temperature >= 0 && temperature <= FLT_MAX,
              "0 or more, and finite");
  check_range("top_k", top_k, top_k >= 0, "0 or more");
  check_range("top_p", top_p, top_p >= 0 && top_p <= 1, "from 0 to 1");
  check_range("min_p", min_p, min_p >= 0 && min_p <= 1, "from 0 to 1");
  check_range("repetition_penalty", penalty, penalty >= FLT_MIN && penalty <= FLT_MAX,
              "above 0, and finite");
  return options;
}

}  // namespace wgk::decoder
