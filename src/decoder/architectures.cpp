// Llama, and the architectures that differ from it in a few traits. A further one is a row of the
// table, and a trait if it needs one.

#include "decoder/architectures.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "decoder/rotary.hpp"
#include "graph/edit.hpp"

namespace wgk::decoder {
namespace {

using graph::absent;
using graph::ValueId;

enum class Windows { none, every_layer, late_layers, by_pattern };

struct Architecture {
  std::string_view model_type;
  std::string_view defaults;  ///< What transformers assumes for a key that a config lacks.
  Windows windows = Windows::none;
  bool has_qkv_bias = false;
  bool normalises_heads = false;
  /// Gains count from 1, embeddings are scaled, and each branch is normalised before it is added.
  bool is_gemma = false;
};

constexpr std::array<Architecture, 5> architectures{{
    {"llama", "{}"},
    {"mistral", R"({"num_key_value_heads": 8, "sliding_window": 4096})", Windows::every_layer},
    {.model_type = "qwen2",
     .defaults = R"({"num_key_value_heads": 32, "sliding_window": 4096, "max_window_layers": 28})",
     .windows = Windows::late_layers,
     .has_qkv_bias = true},
    {.model_type = "qwen3",
     .defaults = R"({"num_key_value_heads": 32, "head_dim": 128, "sliding_window": 4096,
                     "max_window_layers": 28})",
     .windows = Windows::late_layers,
     .normalises_heads = true},
    {.model_type = "gemma3_text",
     .defaults = R"({"vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216,
                     "num_hidden_layers": 26, "num_attention_heads": 8, "num_key_value_heads": 4,
                     "head_dim": 256, "hidden_activation": "gelu_pytorch_tanh",
                     "query_pre_attn_scalar": 256, "sliding_window": 4096,
                     "sliding_window_pattern": 6, "rope_theta": 1e6, "rope_local_base_freq": 1e4,
                     "tie_word_embeddings": true})",
     .windows = Windows::by_pattern,
     .normalises_heads = true,
     .is_gemma = true},
}};

const Architecture& architecture_of(Config& config) {
  const auto found =
      std::ranges::find(architectures, config.text("model_type"), &Architecture::model_type);
  if (found == architectures.end()) {
    std::vector<std::string_view> known(architectures.size());
    std::ranges::transform(architectures, known.begin(), &Architecture::model_type);
    config.refuse("model_type", fmt::format("it has {}", fmt::join(known, ", ")));
  }
  for (const Json& name : config.json().value("architectures", Json())) {
    if (!name.is_string() || !name.get<std::string>().ends_with("ForCausalLM")) {
      config.refuse("architectures");
    }
  }
  config.require_neutral(R"({"quantization_config": null, "quantization": null, "is_causal": true,
    "partial_rotary_factor": 1, "use_bidirectional_attention": false, "rope_interleaved": false,
    "attn_logit_softcapping": null, "dual_chunk_attention_config": null})");
  config.fill_in(found->defaults);
  config.fill_in(R"({"rope_theta": 1e4, "rms_norm_eps": 1e-6, "hidden_act": "silu"})");
  return *found;
}

/// The sizes and settings of a config, checked.
struct Design {
  explicit Design(Config its_config)
      : config(std::move(its_config)), traits(architecture_of(config)) {
    if (heads % groups != 0) {
      config.fault("num_key_value_heads", "a divisor of num_attention_heads");
    }
    if (constexpr std::int64_t widest = 1024; depth % 4 != 0 || depth == 0 || depth > widest) {
      config.fill_in(fmt::format(R"({{"head_dim": {}}})", depth));
      config.refuse("head_dim", "it has multiples of 4 up to 1024");
    }
    const char* key = traits.is_gemma ? "hidden_activation" : "hidden_act";
    const std::map<std::string, std::pair<std::string, Values>> activations{
        {"silu", {"Swish", {}}},
        {"swish", {"Swish", {}}},
        {"relu", {"Relu", {}}},
        {"gelu", {"Gelu", {}}},
        {"gelu_new", {"Gelu", {{"approximate", "tanh"}}}},
        {"gelu_pytorch_tanh", {"Gelu", {{"approximate", "tanh"}}}}};
    if (!activations.contains(config.text(key))) {
      config.refuse(key);
    }
    activation = activations.at(config.text(key));
    for (const bool is_sliding : {false, true}) {
      frequencies[is_sliding ? 1 : 0] = frequencies_of(is_sliding);
    }
  }

  [[nodiscard]] std::vector<float> frequencies_of(bool is_sliding) const {
    const Config stated = config["rope_parameters"];
    const Config own = stated[is_sliding ? "sliding_attention" : "full_attention"];
    if (traits.is_gemma && is_sliding) {
      return rotary_frequencies(own, config.real("rope_local_base_freq"), depth);
    }
    const Config& newer = own.json().empty() ? stated : own;
    const Config older = config["rope_scaling"];
    const double theta = config.real("rope_theta");
    std::vector<float> found =
        rotary_frequencies(newer.json().empty() ? older : newer, theta, depth);
    if (!older.json().empty() && found != rotary_frequencies(older, theta, depth)) {
      config.fault("rope_scaling",
                   "left out, or agree with rope_parameters and have its rope_theta beside it");
    }
    return found;
  }

  [[nodiscard]] bool slides(std::int64_t layer) const {
    if (const Json* types = config.find("layer_types");
        types != nullptr && traits.windows != Windows::none) {
      if (!types->is_array() || std::ssize(*types) != layers) {
        config.fault("layer_types", "a list with an item for each layer");
      }
      if ((*types)[layer] != "sliding_attention" && (*types)[layer] != "full_attention") {
        config.refuse("layer_types");
      }
      return (*types)[layer] == "sliding_attention";
    }
    return traits.windows == Windows::every_layer ||
           (traits.windows == Windows::late_layers &&
            layer >= config.count("max_window_layers", {}, 0)) ||
           (traits.windows == Windows::by_pattern &&
            (layer + 1) % config.count("sliding_window_pattern") != 0);
  }

  /// As GroupQueryAttention has it.
  [[nodiscard]] std::int64_t window(std::int64_t layer) const {
    const bool is_off =
        traits.windows == Windows::late_layers && !config.flag("use_sliding_window");
    return slides(layer) && !is_off ? config.count("sliding_window", -1) : -1;
  }

  Config config;
  const Architecture& traits;
  std::int64_t vocabulary = config.count("vocab_size");
  std::int64_t width = config.count("hidden_size");
  std::int64_t inner = config.count("intermediate_size");
  std::int64_t layers = config.count("num_hidden_layers");
  std::int64_t heads = config.count("num_attention_heads");
  std::int64_t groups = config.count("num_key_value_heads", heads);
  std::int64_t depth = config.count("head_dim", width / heads);
  double epsilon = config.real("rms_norm_eps");
  std::pair<std::string, Values> activation;
  std::array<std::vector<float>, 2> frequencies;  ///< Of full layers, and of sliding ones.
};

class Assembly {
 public:
  Assembly(Config config, Checkpoint checkpoint, std::int64_t positions)
      : design_(std::move(config)), checkpoint_(std::move(checkpoint)) {
    for (const std::size_t kind : {0, 1}) {
      const auto [cosines, sines] = rotary_tables(design_.frequencies[kind], positions);
      angles_[kind] = {add_.value("cosines", cosines), add_.value("sines", sines)};
    }
  }

  graph::Graph run() && {
    const Design& design = design_;
    const ValueId table = matrix("model.embed_tokens", design.vocabulary, design.width);
    ValueId x =
        add_("wgk.decoder.Embed", {input({"input_ids", DType::int64}), table}, {{"widen", 1}});
    if (design.traits.is_gemma) {
      x = add_("Mul", {x, add_.real(std::sqrt(design.width))});
    }
    for (std::int64_t layer = 0; layer < design.layers; ++layer) {
      const std::string name = fmt::format("model.layers.{}.", layer);
      x = residual(x, attention(norm(x, name + "input_layernorm"), name + "self_attn.", layer),
                   name + "post_attention_layernorm");
      const char* before =
          design.traits.is_gemma ? "pre_feedforward_layernorm" : "post_attention_layernorm";
      x = residual(x, mlp(norm(x, name + before), name + "mlp."),
                   name + "post_feedforward_layernorm");
    }
    x = norm(x, "model.norm");
    x = add_("wgk.decoder.Project", {x, output_matrix(table)});
    if (const double cap = design.config.real("final_logit_softcapping", 0);
        cap > 0 && design.traits.is_gemma) {
      x = add_("Mul", {add_("Tanh", {add_("Div", {x, add_.real(cap)})}), add_.real(cap)});
    }
    checkpoint_.check_all_taken();
    graph_.outputs.push_back({"logits", DType::float32, {{{}, {}, {design.vocabulary}}}});
    graph_.output_ids.push_back(x);
    return std::move(graph_);
  }

 private:
  ValueId input(ModelPort port) {
    graph_.input_ids.push_back(add_.value(port.name));
    graph_.inputs.push_back(std::move(port));
    return graph_.input_ids.back();
  }

  ValueId matrix(const std::string& name, std::int64_t rows, std::int64_t depth) {
    add_.name = name;
    return add_.value(name, checkpoint_.take(name + ".weight", {rows, depth}));
  }

  // As in transformers, a checkpoint's own output matrix wins over tying, if it differs.
  ValueId output_matrix(ValueId table) {
    const bool is_tied = design_.config.flag("tie_word_embeddings");
    if (is_tied && !checkpoint_.has("lm_head.weight")) {
      add_.name = "lm_head";
      return table;
    }
    const ValueId own = matrix("lm_head", design_.vocabulary, design_.width);
    return is_tied && have_same_bytes(*graph_.constants[own], *graph_.constants[table]) ? table
                                                                                        : own;
  }

  ValueId project(ValueId x, const std::string& name, const Shape& shape, bool has_bias) {
    const ValueId weights = matrix(name, shape[0], shape[1]);
    const ValueId bias =
        has_bias ? add_.value(name, checkpoint_.take_vector(name + ".bias", shape[0])) : absent;
    return add_("wgk.decoder.Project", {x, weights, absent, absent, absent, bias});
  }

  ValueId gain(const std::string& name, std::int64_t length) {
    return add_.value(
        name, checkpoint_.take_vector(name + ".weight", length, design_.traits.is_gemma ? 1 : 0));
  }

  ValueId norm(ValueId x, const std::string& name) {
    add_.name = name;
    return add_("RMSNormalization", {x, gain(name, design_.width)}, {{"epsilon", design_.epsilon}});
  }

  ValueId residual(ValueId x, ValueId branch, const std::string& norm_name) {
    return add_("Add", {x, design_.traits.is_gemma ? norm(branch, norm_name) : branch});
  }

  ValueId attention(ValueId x, const std::string& name, std::int64_t layer) {
    const Design& design = design_;
    const bool has_bias = design.config.flag("attention_bias") && !design.traits.has_qkv_bias;
    std::vector<ValueId> inputs;
    for (const auto& [part, heads] :
         {std::pair("q", design.heads), {"k", design.groups}, {"v", design.groups}}) {
      inputs.push_back(project(x, name + part + "_proj", {heads * design.depth, design.width},
                               has_bias || design.traits.has_qkv_bias));
    }
    for (const char* part : {"key", "value"}) {
      inputs.push_back(input({fmt::format("past_key_values.{}.{}", layer, part),
                              DType::float32,
                              {{{}, {design.groups}, {}, {design.depth}}}}));
    }
    const auto [cosines, sines] = angles_[design.traits.is_gemma && design.slides(layer) ? 1 : 0];
    inputs.insert(inputs.end(),
                  {absent, absent, cosines, sines, absent, absent, absent, absent, absent});
    if (design.traits.normalises_heads) {
      inputs.insert(inputs.end(),
                    {gain(name + "q_norm", design.depth), gain(name + "k_norm", design.depth)});
    }
    const double scaled_by = design.traits.is_gemma ? design.config.real("query_pre_attn_scalar")
                                                    : static_cast<double>(design.depth);
    add_.name = name + "attention";
    const ValueId y = add_("com.microsoft.GroupQueryAttention", inputs,
                           {{"num_heads", design.heads},
                            {"kv_num_heads", design.groups},
                            {"scale", 1 / std::sqrt(scaled_by)},
                            {"local_window_size", design.window(layer)},
                            {"qk_norm_epsilon", design.epsilon},
                            {"do_rotary", 1}});
    return project(y, name + "o_proj", {design.width, design.heads * design.depth}, has_bias);
  }

  ValueId mlp(ValueId x, const std::string& name) {
    const bool has_bias = design_.config.flag("mlp_bias");
    const ValueId gate = project(x, name + "gate_proj", {design_.inner, design_.width}, has_bias);
    const ValueId up = project(x, name + "up_proj", {design_.inner, design_.width}, has_bias);
    const ValueId opened = add_(design_.activation.first, {gate}, design_.activation.second);
    return project(add_("Mul", {opened, up}), name + "down_proj", {design_.width, design_.inner},
                   has_bias);
  }

  Design design_;
  Checkpoint checkpoint_;
  graph::Graph graph_;
  graph::Editor add_{graph_};
  std::array<std::array<ValueId, 2>, 2> angles_{};
};

}  // namespace

void check_architecture(Config config) { const Design design(std::move(config)); }

graph::Graph build_graph(Config config, Checkpoint checkpoint, std::int64_t positions) {
  return Assembly(std::move(config), std::move(checkpoint), positions).run();
}

}  // namespace wgk::decoder
