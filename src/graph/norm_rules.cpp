// The normalisations that have no package of their own.

#include <algorithm>

#include "core/fail.hpp"
#include "graph/convolution.hpp"
#include "graph/host.hpp"

namespace wgk::graph {
namespace {

Ints axes_from(std::int64_t first, const Ref& x) {
  if (x.rank() < 2) {
    fail(ErrorCode::invalid_argument, "shape {} has no channels", to_string(x.shape()));
  }
  const Ints all = counting(x.rank());
  return {all.begin() + first, all.end()};
}

// As one factor and one shift, it leaves room for more in a convolution's epilogue.
Refs batch_norm(NodeView& node) {
  const Term given = node.term(0).widened();
  const Term x = given.rank() == 1 ? given.reshaped({given.shape()[0], 1}) : given;
  Ints others = axes_from(1, x);
  others[0] = 0;
  const bool is_spatial = node.integer("spatial", 1) != 0;
  const auto input = [&](std::size_t index) {
    const Term numbers = node.term(index).widened();
    return is_spatial ? per_channel(numbers, x) : numbers;
  };
  const double momentum = node.real("momentum", 0.9);
  const bool trains = node.integer("training_mode", 0) != 0;
  const Term mean = trains ? x.reduced("ReduceMean", others) : input(3);
  const Term variance = trains ? (x - mean)("Pow", 2.0).reduced("ReduceMean", others) : input(4);
  const Term factor = input(1) / (variance + node.real("epsilon", 1e-5))("Sqrt");
  const Term y = trains ? (x - mean) * factor + input(2) : x * factor + (input(2) - mean * factor);
  Refs outputs{y.reshaped(given.shape()).to(node[0].dtype())};
  for (std::size_t index = 3; index <= 4 && trains; ++index) {
    const Term running = input(index) * momentum + (index == 3 ? mean : variance) * (1 - momentum);
    outputs.push_back(running.reshaped(node[index].shape()).to(node[index].dtype()));
  }
  return outputs;
}

bool is_all(const Ref& x, double number) {
  return is_small_and_known(x) && std::ranges::count(reals_of(x), number) == x.view.count();
}

Term grouped_norm(NodeView& node, const Term& x, std::int64_t groups) {
  if (x.rank() < 2 || groups < 1 || x.shape()[1] % groups != 0) {
    fail(ErrorCode::invalid_argument, "shape {} has no {} groups", to_string(x.shape()), groups);
  }
  Shape shape = x.shape();
  shape[1] /= groups;
  shape.insert(shape.begin() + 1, groups);
  const Term apart = x.reshaped(shape);
  Term y = apart.standardised(axes_from(2, apart), node.real("epsilon", 1e-5)).widened();
  // Before opset 21 GroupNormalization has a scale and a bias for each group.
  shape.erase(shape.begin());
  std::fill(shape.begin() + (node[1].view.count() == groups ? 1 : 2), shape.end(), 1);
  const Term scale = node.term(1).reshaped(shape);
  const Term bias = node.term(2).reshaped(shape);
  // PyTorch's GroupNorm gives ones and zeros. A step by group would not fuse with its own by
  // channel.
  y = is_all(scale, 1) ? y : y * scale.widened();
  y = is_all(bias, 0) ? y : y + bias.widened();
  return y.reshaped(x.shape());
}

Refs instance_norm(NodeView& node) {
  const std::int64_t channels = node[0].shape()[checked_axis(1, node[0].rank())];
  return {grouped_norm(node, node.term(0), channels).to(node[0].dtype())};
}

Refs group_norm(NodeView& node) {
  node.integer("stash_type", 1);
  return {grouped_norm(node, node.term(0), node.integer("num_groups")).to(node[0].dtype())};
}

Refs microsoft_group_norm(NodeView& node) {
  Term x = node.term(0);
  const std::size_t channels =
      checked_axis(node.integer("channels_last", 1) != 0 ? -1 : 1, x.rank());
  if (node.node.op == "SkipGroupNorm") {
    // The skip may have a number for each channel of each image.
    const Term skip = node.term(3);
    x = x + (skip.rank() == 2 ? skip.reshaped({skip.shape()[0], 1, 1, skip.shape()[1]}) : skip);
    x = node.has(4) ? x + node[4] : x;
  }
  Term y = grouped_norm(node, x.moved(channels, checked_axis(1, x.rank())), node.integer("groups"));
  y = node.integer("activation") != 0 ? y("Swish") : y;
  return {y.moved(1, channels).to(x.dtype()), x};
}

Refs mean_variance_norm(NodeView& node) {
  const Term x = node.term(0).widened();
  const Ints axes = checked_axes(node.list("axes").value_or(Ints{0, 2, 3}), x.rank());
  const Term centred = x - x.reduced("ReduceMean", axes);
  const Term deviation = (centred * centred).reduced("ReduceMean", axes)("Sqrt");
  return {(centred / (deviation + 1e-9)).to(node[0].dtype())};
}

Refs lp_norm(NodeView& node) {
  const Term x = node.term(0).widened();
  const std::int64_t p = node.integer("p", 2);
  if ((p != 1 && p != 2) || !is_real(x.dtype())) {
    fail(ErrorCode::invalid_argument, "it takes floats and a p of 1 or 2, not {} and {}",
         type_name(x.dtype()), p);
  }
  const Term norm = x.reduced(p == 1 ? "ReduceL1" : "ReduceL2",
                              checked_axes({node.integer("axis", -1)}, x.rank()));
  return {x.where(norm("Equal", 0.0), x / norm).to(node[0].dtype())};
}

}  // namespace

Rules norm_rules() {
  return {{"BatchNormalization", batch_norm},
          {"GroupNormalization", group_norm},
          {"InstanceNormalization", instance_norm},
          {"LpNormalization", lp_norm},
          {"MeanVarianceNormalization", mean_variance_norm},
          {"com.microsoft.GroupNorm", microsoft_group_norm},
          {"com.microsoft.SkipGroupNorm", microsoft_group_norm}};
}

}  // namespace wgk::graph
