#include "wgk/operators.hpp"

#include "core/fail.hpp"
#include "wgk/device.hpp"

namespace wgk {
namespace {

// ONNX's flags are the integers 0 and 1.
Value flag(bool is_set) { return is_set ? 1 : 0; }

Tensors run(std::string_view name, const Tensor& x, Call call) {
  if (!x) {
    fail(ErrorCode::invalid_argument, R"({}: "x" is a default-constructed tensor, with no data)",
         name);
  }
  call.inputs.emplace("x", x);
  return x.device().load(name)(call);
}

Tensor along_axis(std::string_view name, const Tensor& x, const SoftmaxOptions& options) {
  return run(name, x, {.attributes = {{"axis", options.axis}}}).at("y");
}

Call normalization(const Tensor& scale, const Tensor& bias, const NormalizationOptions& options) {
  Call call{.inputs = {{"scale", scale}},
            .attributes = {{"axis", options.axis}, {"epsilon", options.epsilon}}};
  if (bias) {
    call.inputs.emplace("b", bias);
  }
  return call;
}

Tensor reduce(std::string_view name, const Tensor& x, const ReduceOptions& options) {
  Values attributes{{"axes", options.axes},
                    {"keepdims", flag(options.keepdims)},
                    {"noop_with_empty_axes", flag(options.noop_with_empty_axes)}};
  return run(name, x, {.attributes = std::move(attributes)}).at("y");
}

Tensor find_index(std::string_view name, const Tensor& x, const ArgOptions& options) {
  Values attributes{{"axis", options.axis},
                    {"keepdims", flag(options.keepdims)},
                    {"select_last_index", flag(options.select_last_index)}};
  return run(name, x, {.attributes = std::move(attributes)}).at("y");
}

}  // namespace

Tensor softmax(const Tensor& x, const SoftmaxOptions& options) {
  return along_axis("Softmax", x, options);
}

Tensor log_softmax(const Tensor& x, const SoftmaxOptions& options) {
  return along_axis("LogSoftmax", x, options);
}

Tensor layer_normalization(const Tensor& x, const Tensor& scale, const Tensor& bias,
                           const NormalizationOptions& options) {
  return run("LayerNormalization", x, normalization(scale, bias, options)).at("y");
}

Normalized layer_normalization_with_statistics(const Tensor& x, const Tensor& scale,
                                               const Tensor& bias,
                                               const NormalizationOptions& options) {
  Call call = normalization(scale, bias, options);
  call.wanted = {"mean", "invStdDev"};
  const Tensors outputs = run("LayerNormalization", x, std::move(call));
  return {outputs.at("y"), outputs.at("mean"), outputs.at("invStdDev")};
}

Tensor rms_normalization(const Tensor& x, const Tensor& scale,
                         const NormalizationOptions& options) {
  return run("RMSNormalization", x, normalization(scale, Tensor(), options)).at("y");
}

Tensor reduce_sum(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceSum", x, options);
}

Tensor reduce_sum_square(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceSumSquare", x, options);
}

Tensor reduce_mean(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceMean", x, options);
}

Tensor reduce_max(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceMax", x, options);
}

Tensor reduce_min(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceMin", x, options);
}

Tensor reduce_prod(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceProd", x, options);
}

Tensor reduce_l1(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceL1", x, options);
}

Tensor reduce_l2(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceL2", x, options);
}

Tensor reduce_log_sum(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceLogSum", x, options);
}

Tensor reduce_log_sum_exp(const Tensor& x, const ReduceOptions& options) {
  return reduce("ReduceLogSumExp", x, options);
}

Tensor arg_min(const Tensor& x, const ArgOptions& options) {
  return find_index("ArgMin", x, options);
}

Tensor arg_max(const Tensor& x, const ArgOptions& options) {
  return find_index("ArgMax", x, options);
}

TopK top_k(const Tensor& x, std::int64_t k, const TopKOptions& options) {
  Values attributes{
      {"axis", options.axis}, {"largest", flag(options.largest)}, {"sorted", flag(options.sorted)}};
  const Tensors outputs =
      run("TopK", x, {.attributes = std::move(attributes), .arguments = {{"k", k}}});
  return {outputs.at("values"), outputs.at("indices")};
}

}  // namespace wgk
