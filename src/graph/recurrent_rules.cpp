// Operators that carry a state along a sequence. They compute in float32, whatever their type.

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "graph/convolution.hpp"
#include "graph/host.hpp"
#include "graph/integer_products.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

// Each is a dispatch, which the host must encode.
constexpr std::int64_t max_time_steps = 1 << 20;

/// An input that must have this shape, as float32. Zeros if it is left out.
Term floats_of(NodeView& node, std::size_t input, const Shape& shape) {
  if (!node.has(input)) {
    return Term(node.builder, node.builder.scalar(0, DType::float32)).broadcast(shape);
  }
  if (node[input].shape() != shape || !is_real(node[input].dtype())) {
    fail(ErrorCode::invalid_argument, "input {} must be floats of shape {}, not {} {}", input,
         to_string(shape), type_name(node[input].dtype()), to_string(node[input].shape()));
  }
  return node.term(input).widened();
}

const Shape& three_axes_of(NodeView& node, std::size_t input) {
  if (node[input].rank() != 3) {
    fail(ErrorCode::invalid_argument, "input {} must have three axes, not shape {}", input,
         to_string(node[input].shape()));
  }
  return node[input].shape();
}

Ref checked_lengths(const Term& lengths, std::int64_t batch, std::int64_t steps) {
  if (lengths.shape() != Shape{batch} || lengths.dtype() != DType::int32) {
    fail(ErrorCode::invalid_argument, "sequence_lens must hold {} of int32", batch);
  }
  return lengths.checked_below(steps + 1);
}

enum LayerInput : std::uint8_t { x_in, w_in, r_in, bias_in, lengths_in, h_in, c_in, peepholes_in };

/// The ports of wgk.RecurrentStep that follow from W and R.
struct Weighted {
  Ref projected;
  Ref r;
  Ref scales;
};

/// `x` is [steps, batch, inputs], and `shape` that of R.
Weighted of_floats(NodeView& node, const Term& x, const Shape& shape, std::int64_t gates) {
  Builder& builder = node.builder;
  floats_of(node, w_in, {shape[0], shape[1], x.shape()[2]});
  const Ref rows = x.reshaped({x.shape()[0] * x.shape()[1], x.shape()[2]});
  return {builder.product(rows, builder.transpose(node[w_in]), DType::float32),
          floats_of(node, r_in, shape).reshaped({shape[0], gates, shape[2], shape[2]}).moved(1, 3),
          builder.nothing(DType::float32)};
}

/// DynamicQuantizeLSTM holds each matrix transposed, and has their scales and zero points last.
Weighted of_codes(NodeView& node, Term x, const Shape& shape) {
  Builder& builder = node.builder;
  const auto codes_of = [&](std::size_t input, std::int64_t depth) {
    const std::size_t scale = peepholes_in + 2 * input - 1;
    const Shape& stated = node[scale].shape();
    const DType dtype = node[input].dtype();
    if (node[input].shape() != Shape{shape[0], depth, shape[1]} ||
        (dtype != DType::int8 && dtype != DType::uint8) || node[scale + 1].shape() != stated ||
        (stated != Shape{shape[0]} && stated != Shape{shape[0], shape[1]})) {
      fail(ErrorCode::invalid_argument, "input {} must be bytes of shape {}, with scales to suit",
           input, to_string(Shape{shape[0], depth, shape[1]}));
    }
    const Shape by_column{shape[0], 1, stated.size() == 1 ? 1 : shape[1]};
    return Codes{node[input], node.term(scale).reshaped(by_column),
                 node.term(scale + 1).reshaped(by_column)};
  };
  const Shape given = x.shape();
  if (node.has(lengths_in)) {
    // Steps that no sequence reaches do not count towards the range.
    const Term longest = node.term(lengths_in).reduced("ReduceMax", {0});
    x = x.where(iota(builder, given[0], DType::int32).reshaped({given[0], 1, 1})("Less", longest),
                0.0);
  }
  const Ref projected =
      scaled_product(builder, dynamic_codes(x.reshaped({given[0] * given[1], given[2]})),
                     codes_of(w_in, given[2]));
  const Codes r = codes_of(r_in, shape[2]);
  const double offset = r.x.dtype() == DType::int8 ? 128 : 0;
  const Term codes = Term(builder, r.x).reshaped({shape[0], shape[2], 4, shape[2]}).moved(3, 1);
  const Ref words = builder.from_weights([&] {
    Term word(builder, builder.scalar(0, DType::uint32));
    for (const std::int64_t gate : {3, 2, 1, 0}) {
      word = word * 256.0 + codes.sliced(3, gate, 1).to(DType::uint32) + offset;
    }
    return builder.dense(word);
  });
  const Term zeros = Term(builder, r.zero).to(DType::float32) + offset;
  return {projected, words,
          zeros.where(builder.integers({0, 1}, {2, 1}, DType::boolean), r.scale)
              .broadcast({shape[0], 2, shape[1]})};
}

// One product serves the inputs of every step. Then one call, planned once, is run for each step.
Refs recurrent(NodeView& node) {
  Builder& builder = node.builder;
  const bool has_codes = node.node.op == "DynamicQuantizeLSTM";
  const std::int64_t gates = node.node.op == "RNN" ? 1 : node.node.op == "GRU" ? 3 : 4;
  const bool is_batch_first = node.integer("layout", 0) != 0;
  const auto by_time = [&](const Term& x) { return is_batch_first ? x.moved(0, 1) : x; };
  const std::int64_t steps = three_axes_of(node, x_in)[is_batch_first ? 1 : 0];
  const Term x = by_time(node.term(x_in));
  const std::int64_t batch = x.shape()[1];
  const std::int64_t hidden =
      node.integer("hidden_size", three_axes_of(node, r_in)[has_codes ? 1 : 2]);
  const std::string direction = node.text("direction", "forward");
  const std::int64_t directions = direction == "bidirectional" ? 2 : 1;
  const std::int64_t columns = element_count({gates, hidden});
  if (steps > max_time_steps || batch > INT32_MAX || hidden > INT32_MAX) {
    fail(ErrorCode::limit_exceeded, "it has over {} steps, or too large a state", max_time_steps);
  }
  if (gates != 4 && node.inputs.size() > c_in) {
    fail(ErrorCode::invalid_argument, "it cannot take {} inputs", node.inputs.size());
  }
  const Ref lengths = node.has(lengths_in) ? checked_lengths(node.term(lengths_in), batch, steps)
                                           : builder.nothing(DType::int32);
  const Shape r_shape{directions, columns, hidden};
  const auto [projected, r, scales] =
      has_codes ? of_codes(node, x, r_shape) : of_floats(node, x, r_shape, gates);

  const Shape one_state{directions, batch, hidden};
  const Shape stated = is_batch_first ? Shape{batch, directions, hidden} : one_state;
  const Term plane = iota(builder, 5, DType::int32).reshaped({5, 1, 1, 1});
  const Ref first_state =
      by_time(floats_of(node, h_in, stated))
          .where(plane("Equal", 0.0),
                 by_time(floats_of(node, c_in, stated)).where(plane("Equal", 3.0), 0.0));
  Values settings = node.other_attributes();
  settings.emplace("direction", direction);
  const Refs made =
      builder.call(builder.packages().get("wgk", "RecurrentStep"),
                   {builder.reshape(projected, {directions, steps, batch, gates, hidden}), r,
                    floats_of(node, bias_in, {directions, 2 * columns}),
                    node.has(peepholes_in) ? floats_of(node, peepholes_in, {directions, 3 * hidden})
                                           : builder.nothing(DType::float32),
                    lengths, scales, first_state},
                   settings, {}, static_cast<std::size_t>(steps));
  // With no steps the states are zeros, as in ONNX Runtime.
  const auto last = [&](std::int64_t index) {
    const Term state = Term(builder, made[1]).sliced(0, steps == 0 ? 2 : index, 1);
    return by_time(state.reshaped(one_state)).to(x.dtype());
  };
  const Term y = Term(builder, made[0]).to(x.dtype());
  return {is_batch_first ? y.moved(2, 0) : y, last(steps % 2), gates == 4 ? last(3) : Ref()};
}

Refs linear_attention(NodeView& node) {
  enum Input : std::uint8_t { q_in, k_in, v_in, past_in, decay_in, beta_in };
  Builder& builder = node.builder;
  const std::int64_t query_heads = node.integer("q_num_heads");
  const std::int64_t key_heads = node.integer("kv_num_heads");
  const std::int64_t stated_heads = node.integer("v_num_heads", 0);
  const std::int64_t heads = stated_heads == 0 ? key_heads : stated_heads;
  const Shape& shape = three_axes_of(node, q_in);
  const std::int64_t values = three_axes_of(node, v_in)[2];
  if (std::min({query_heads, key_heads, heads, shape[2], values}) < 1 ||
      query_heads % key_heads != 0 || heads % key_heads != 0 || shape[2] % query_heads != 0 ||
      values % heads != 0 || (stated_heads != 0 && query_heads != key_heads)) {
    fail(ErrorCode::invalid_argument, "the counts of heads do not suit each other or the inputs");
  }
  const std::string rule = node.text("update_rule", "gated_delta");
  if (rule != (node.has(decay_in)  ? node.has(beta_in) ? "gated_delta" : "gated"
               : node.has(beta_in) ? "delta"
                                   : "linear")) {
    fail(ErrorCode::invalid_argument, "decay and beta do not suit the rule {:.40?}", rule);
  }
  node.integer("chunk_size", 0);
  const std::int64_t depth = shape[2] / query_heads;
  const auto by_head = [&](std::size_t input, std::int64_t count, std::int64_t width) {
    return floats_of(node, input, {shape[0], shape[1], element_count({count, width})})
        .reshaped({shape[0], shape[1], count, width});
  };
  const bool decays_whole = !node.has(decay_in) || three_axes_of(node, decay_in)[2] == heads;
  const Ref beta = node.has(beta_in)
                       ? by_head(beta_in, three_axes_of(node, beta_in)[2] == 1 ? 1 : heads, 1)
                             .broadcast({shape[0], shape[1], heads, 1})
                       : builder.nothing(DType::float32);
  const Refs made =
      builder.call(builder.packages().get("wgk", "DeltaRule"),
                   {by_head(q_in, query_heads, depth), by_head(k_in, key_heads, depth),
                    by_head(v_in, heads, values / heads),
                    by_head(decay_in, heads, decays_whole ? 1 : depth)("Exp"), beta,
                    floats_of(node, past_in, {shape[0], heads, depth, values / heads})},
                   {{"keeps_states", node.wants(2)}});
  const double scale = node.real("scale", 0);
  const Term y = Term(builder, made[0]) * (scale != 0 ? scale : 1 / std::sqrt(depth));
  const DType state_type = node[node.has(past_in) ? past_in : q_in].dtype();
  return {y.to(node[q_in].dtype()).reshaped({shape[0], shape[1], y.shape()[2] * y.shape()[3]}),
          builder.cast(made[2], state_type), builder.cast(made[1], state_type)};
}

Refs causal_conv_with_state(NodeView& node) {
  Builder& builder = node.builder;
  const Shape& shape = three_axes_of(node, 0);
  const std::int64_t taps = three_axes_of(node, 1)[2];
  const std::int64_t dilation = node.integer("dilation", 1);
  const std::string activation = node.text("activation", "none");
  if (std::min(taps, dilation) < 1 || std::max(taps, dilation) > INT32_MAX ||
      (activation != "none" && activation != "silu" && activation != "swish")) {
    fail(ErrorCode::invalid_argument, "it cannot have {} taps, {} apart, and then {:.40?}", taps,
         dilation, activation);
  }
  const std::int64_t kept = (taps - 1) * dilation;
  floats_of(node, 1, {shape[1], 1, taps});
  const Ref past = floats_of(node, 3, {shape[0], shape[1], kept}).to(node[0].dtype());
  const Term all(builder, builder.concat({past, node[0]}, 2));
  const Window window{{kept + shape[2]}, {taps}, {1}, {dilation}, {0}, {0}, {shape[2]}};
  Term y = shape[1] == 0 ? node.term(0).widened() : convolved(all, node.term(1), window, shape[1]);
  y = y + per_channel(floats_of(node, 2, {shape[1]}), y);
  y = activation == "none" ? y : y * y("Sigmoid");
  return {y.to(node[0].dtype()), all.sliced(2, shape[2], kept)};
}

}  // namespace

Rules recurrent_rules() {
  return {{"CausalConvWithState", causal_conv_with_state},
          {"GRU", recurrent},
          {"LinearAttention", linear_attention},
          {"LSTM", recurrent},
          {"RNN", recurrent},
          {"com.microsoft.DynamicQuantizeLSTM", recurrent}};
}

}  // namespace wgk::graph
