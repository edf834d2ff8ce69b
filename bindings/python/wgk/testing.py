"""Tests a package against any Python function."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments
from ._arrays import TensorLike, is_float
from ._runtime import Device, Kernel, default_device
from ._tensor import Tensor

__all__ = ["check"]

# Relative, and absolute.
_TOLERANCES = {"float32": (1e-4, 1e-5), "float16": (2e-3, 1e-3), "bfloat16": (2e-2, 1e-2)}


def check(
    package: str | os.PathLike[str] | Kernel,
    function: Callable[..., Any],
    /,
    *inputs: TensorLike | None,
    device: Device | None = None,
    wanted: Sequence[str] = (),
    rtol: float | None = None,
    atol: float | None = None,
    **attributes: Any,
) -> list[str]:
    """Runs every variant that accepts the call, and returns their names.

    `function(*inputs, **attributes)` gets the inputs as arrays, and returns an array, a tuple in
    the manifest's order, or a dictionary of some outputs. Floats must be within `atol + rtol *
    abs(answer)`, by default as suits their type, and other types equal. Raises AssertionError,
    with the first wrong element of each wrong variant.
    """
    kernel = package if isinstance(package, Kernel) else (device or default_device()).load(package)
    wanted = _arguments.names("wanted", wanted)
    values = kernel._by_name(inputs, attributes)
    natives = kernel._natives(values)
    arrays = (
        Tensor(kernel._device, natives[name]).numpy() if name in natives else None
        for name in kernel.inputs[: len(inputs)]
    )
    # Every result is kept, so that no variant finds another's answer in a reused buffer.
    runs = [kernel.run(values, wanted=wanted)]
    answers = _answers(function(*arrays, **attributes), [n for n in kernel.outputs if n in runs[0]])
    for name, answer in answers.items():
        if answer.shape != runs[0][name].shape:
            raise AssertionError(
                f'{kernel.name}: "{name}" has shape {list(runs[0][name].shape)}, '
                f"and the function's has {list(answer.shape)}"
            )

    variants = kernel._native.accepting_variants(natives, wanted)
    faults = []
    for variant in variants:
        targets = {
            name: kernel._device.upload(_unlike(answer, runs[0][name].dtype))
            for name, answer in answers.items()
            if name not in kernel.inputs and runs[0][name]._native.narrow_view() is None
        }
        runs.append(kernel.run(values, wanted=wanted, outputs=targets, variant=variant))
        for name, answer in answers.items():
            if fault := _mismatch(runs[-1][name].numpy(), answer, rtol, atol):
                faults.append(f'{kernel.name}, variant {variant}: "{name}"{fault}')
    if faults:
        raise AssertionError("\n".join(faults))
    return variants


def _answers(result: Any, outputs: list[str]) -> dict[str, NDArray[Any]]:
    if not isinstance(result, Mapping):
        listed = result if isinstance(result, tuple) else (result,)
        if len(listed) != len(outputs):
            raise AssertionError(f"the outputs are {outputs}, and the function gave {len(listed)}")
        result = dict(zip(outputs, listed, strict=True))
    if not result or not result.keys() <= set(outputs):
        raise AssertionError(f"the outputs are {outputs}, and the function gave {list(result)}")
    return {name: np.asarray(answer) for name, answer in result.items()}


def _unlike(answer: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Wrong in every element, so that one which a variant leaves unwritten shows."""
    if is_float(dtype):
        return np.where(np.isnan(answer), 0, np.nan).astype(dtype)
    return np.asarray(~answer.astype(dtype))


def _mismatch(
    got: NDArray[Any], answer: NDArray[Any], rtol: float | None, atol: float | None
) -> str:
    if is_float(got.dtype):
        relative, absolute = _TOLERANCES[got.dtype.name]
        with np.errstate(over="ignore"):
            rounded = answer.astype(got.dtype)
        right = (got == rounded) | np.isclose(
            got.astype(np.float64),
            answer.astype(np.float64),
            relative if rtol is None else rtol,
            absolute if atol is None else atol,
            equal_nan=True,
        )
    else:
        right = got == answer
    wrong = np.argwhere(np.logical_not(right))
    if len(wrong) == 0:
        return ""
    at = tuple(wrong[0].tolist())
    return f"{list(at)} is {got[at]}, not {answer[at]}; {len(wrong)} of {got.size} are wrong"
