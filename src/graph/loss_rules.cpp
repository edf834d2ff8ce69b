// The losses of a classifier.

#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

Refs class_loss(NodeView& node) {
  Builder& builder = node.builder;
  const DType dtype = node[0].dtype();
  Shape shape = node[0].shape();
  const std::int64_t classes = shape[checked_axis(1, shape.size())];
  const Term logs =
      node.node.op == "SoftmaxCrossEntropyLoss"
          ? Term(builder, builder.call("LogSoftmax", {node.term(0).widened()}, {{"axis", 1}}))
          : node.term(0);
  Shape samples = shape;
  samples.erase(samples.begin() + 1);
  shape[1] = 1;
  const Term labels = node.shaped(1, samples).to(DType::int64).reshaped(shape);
  const Term counts =
      node.node.attributes.contains("ignore_index")
          ? labels("Equal", builder.integers({node.integer("ignore_index")}, {}))("Not")
          : Term(builder, builder.scalar(1, DType::boolean)).broadcast(shape);
  // A negative label is out of range, and does not count from the end.
  const Term index =
      labels.where(labels("GreaterOrEqual", 0.0), static_cast<double>(classes)).where(counts, 0.0);
  const Term picked(builder, builder.call("GatherElements", {logs, index}, {{"axis", 1}}));
  const Term weights = node.has(2)
                           ? node.shaped(2, {classes}).gathered(index).widened().where(counts, 0.0)
                           : counts.to(DType::float32);
  Term loss = (picked.widened()("Neg") * weights).where(counts, 0.0).reshaped(samples);
  const std::string reduction = node.choice("reduction", {"mean", "sum", "none"});
  const auto total = [](const Term& x) {
    return x.reshaped({x.view.count()}).reduced("ReduceSum", {0}).reshaped({});
  };
  if (reduction != "none") {
    loss = reduction == "sum" ? total(loss) : total(loss) / total(weights);
  }
  return {loss.to(dtype), logs.to(dtype)};
}

}  // namespace

Rules loss_rules() {
  return {{"NegativeLogLikelihoodLoss", class_loss}, {"SoftmaxCrossEntropyLoss", class_loss}};
}

}  // namespace wgk::graph
