"""Fast, portable GPU kernels for ONNX operators and models."""

from . import onnx, ops, testing
from ._arrays import TensorLike
from ._core import DeviceInfo, __version__, adapters
from ._error import Error, ErrorCode
from ._hub import Snapshot, fetch, pull
from ._language_model import LanguageModel
from ._model import Model, ModelPort
from ._operators import (
    Normalized,
    TopK,
    arg_max,
    arg_min,
    layer_normalization,
    layer_normalization_with_statistics,
    log_softmax,
    reduce_l1,
    reduce_l2,
    reduce_log_sum,
    reduce_log_sum_exp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
    reduce_sum_square,
    rms_normalization,
    softmax,
    top_k,
)
from ._runtime import Device, Kernel, default_device, load, upload
from ._tensor import Tensor

__all__ = [
    "Device",
    "DeviceInfo",
    "Error",
    "ErrorCode",
    "Kernel",
    "LanguageModel",
    "Model",
    "ModelPort",
    "Normalized",
    "Snapshot",
    "Tensor",
    "TensorLike",
    "TopK",
    "__version__",
    "adapters",
    "arg_max",
    "arg_min",
    "default_device",
    "fetch",
    "layer_normalization",
    "layer_normalization_with_statistics",
    "load",
    "log_softmax",
    "onnx",
    "ops",
    "pull",
    "reduce_l1",
    "reduce_l2",
    "reduce_log_sum",
    "reduce_log_sum_exp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "reduce_sum_square",
    "rms_normalization",
    "softmax",
    "testing",
    "top_k",
    "upload",
]
