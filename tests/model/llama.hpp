#pragma once

#include <nlohmann/json.hpp>

#include "net.hpp"

namespace wgk::test {

/// A Hugging Face folder with random float16 weights and tied embeddings.
inline Files llama_files(std::int64_t layers, std::int64_t width = 32,
                         std::int64_t vocabulary = 64) {
  nlohmann::json header;
  std::string data;
  const auto add = [&](const std::string& name, const Shape& shape) {
    const HostTensor tensor = noise(shape, header.size(), DType::float16);
    header[fmt::format("model.{}.weight", name)] = {
        {"dtype", "F16"},
        {"shape", shape},
        {"data_offsets", {data.size(), data.size() + tensor.bytes.size()}}};
    data.append(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
  };
  add("embed_tokens", {vocabulary, width});
  add("norm", {width});
  for (std::int64_t layer = 0; layer < layers; ++layer) {
    for (const char* name : {"input", "post_attention"}) {
      add(fmt::format("layers.{}.{}_layernorm", layer, name), {width});
    }
    for (const char* name : {"self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate",
                             "mlp.up", "mlp.down"}) {
      add(fmt::format("layers.{}.{}_proj", layer, name), {width, width});
    }
  }
  const nlohmann::json config{{"model_type", "llama"},      {"num_hidden_layers", layers},
                              {"hidden_size", width},       {"intermediate_size", width},
                              {"num_attention_heads", 2},   {"vocab_size", vocabulary},
                              {"tie_word_embeddings", true}};
  const std::string text = header.dump();
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
  return {{"config.json", config.dump()},
          {"model.safetensors", std::string(length.data(), 8) + text + data}};
}

}  // namespace wgk::test
