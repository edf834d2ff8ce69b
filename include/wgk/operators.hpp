#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "wgk/kernel.hpp"
#include "wgk/tensor.hpp"

// The built-in operators, with ONNX's meaning and defaults. Each runs on its inputs' device.
namespace wgk {

/// Calls any operator, named as for `Device::load`, and returns its first output:
/// `wgk::apply("Transpose", {x}, {{"perm", std::vector{1, 0}}})`. `inputs` are in the manifest's
/// order, with `Tensor()` for an optional one that is left out. `parameters` are attributes and
/// scalar arguments.
Tensor apply(std::string_view op, const std::vector<Tensor>& inputs, const Values& parameters = {});
/// The same with every required output, and the optional ones in `wanted`.
Tensors apply_all(std::string_view op, const std::vector<Tensor>& inputs,
                  const Values& parameters = {}, const std::vector<std::string>& wanted = {});

/// For a package that is loaded already, or that has no input to tell the device by.
Tensor apply(const Kernel& kernel, const std::vector<Tensor>& inputs,
             const Values& parameters = {});
Tensors apply_all(const Kernel& kernel, const std::vector<Tensor>& inputs,
                  const Values& parameters = {}, const std::vector<std::string>& wanted = {});

struct SoftmaxOptions {
  std::int64_t axis = -1;
};

Tensor softmax(const Tensor& x, const SoftmaxOptions& options = {});
Tensor log_softmax(const Tensor& x, const SoftmaxOptions& options = {});

struct NormalizationOptions {
  std::int64_t axis = -1;  ///< Statistics cover this axis and all after it.
  double epsilon = 1e-5;
};

/// `mean` and `inv_std_dev` are float32, with x's rank.
struct Normalized {
  Tensor y;
  Tensor mean;
  Tensor inv_std_dev;
};

/// `Tensor()` stands for no bias.
Tensor layer_normalization(const Tensor& x, const Tensor& scale, const Tensor& bias = Tensor(),
                           const NormalizationOptions& options = {});
Normalized layer_normalization_with_statistics(const Tensor& x, const Tensor& scale,
                                               const Tensor& bias = Tensor(),
                                               const NormalizationOptions& options = {});
Tensor rms_normalization(const Tensor& x, const Tensor& scale,
                         const NormalizationOptions& options = {});

struct ReduceOptions {
  std::vector<std::int64_t> axes = {};  ///< Empty means all, or none with `noop_with_empty_axes`.
  bool keepdims = true;
  bool noop_with_empty_axes = false;
};

Tensor reduce_sum(const Tensor& x, const ReduceOptions& options = {});
Tensor reduce_sum_square(const Tensor& x, const ReduceOptions& options = {});
Tensor reduce_mean(const Tensor& x, const ReduceOptions& options = {});
Tensor reduce_max(const Tensor& x, const ReduceOptions& options = {});
Tensor reduce_min(const Tensor& x, const ReduceOptions& options = {});
Tensor reduce_prod(const Tensor& x, const ReduceOptions& options = {});
Tensor reduce_l1(const Tensor& x, const ReduceOptions& options = {});
Tensor reduce_l2(const Tensor& x, const ReduceOptions& options = {});
Tensor reduce_log_sum(const Tensor& x, const ReduceOptions& options = {});
Tensor reduce_log_sum_exp(const Tensor& x, const ReduceOptions& options = {});

struct ArgOptions {
  std::int64_t axis = 0;
  bool keepdims = true;
  bool select_last_index = false;
};

/// int64 indices.
Tensor arg_min(const Tensor& x, const ArgOptions& options = {});
Tensor arg_max(const Tensor& x, const ArgOptions& options = {});

struct TopKOptions {
  std::int64_t axis = -1;
  bool largest = true;
  bool sorted = true;
};

struct TopK {
  Tensor values;
  Tensor indices;  ///< int64.
};

TopK top_k(const Tensor& x, std::int64_t k, const TopKOptions& options = {});

}  // namespace wgk
