"""Exports a PyTorch module to ONNX, and compares wgk with ONNX Runtime's CPU provider on it."""

import numpy as np
import onnxruntime
import torch

import wgk

EXPORTERS = ["torchscript", "dynamo"]


class _Positional(torch.nn.Module):
    def __init__(self, module, names, outputs):
        super().__init__()
        self.module, self.names, self.outputs = module, names, outputs

    def forward(self, *inputs):
        result = self.module(**dict(zip(self.names, inputs, strict=True)))
        if isinstance(result, torch.Tensor):
            return result
        return tuple(result[name] for name in self.outputs)


def export(module, inputs, outputs, path, exporter, free=None):
    """`inputs` are arrays by keyword, and `outputs` are keys of the result, unless it is a tensor.

    `free` names the axes that may vary, as in {"pixel_values": {0: "batch"}}.
    """
    names, free = list(inputs), free or {}
    if exporter == "dynamo":
        shapes = [dict.fromkeys(free.get(name, ()), torch.export.Dim.DYNAMIC) for name in names]
        options = {"dynamo": True, "dynamic_shapes": (tuple(shapes),), "verbose": False}
    else:
        options = {"dynamo": False, "dynamic_axes": free}
    torch.onnx.export(
        _Positional(module, names, outputs).eval(),
        tuple(map(torch.from_numpy, inputs.values())),
        path,
        input_names=names,
        output_names=outputs,
        **options,
    )
    return path


def assert_agrees(path, *runs, tolerance=1e-4, **options):
    """Each run is a dictionary of inputs. `tolerance` is a share of an output's largest value."""
    reference = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    model = wgk.Model(path, **options)
    for inputs in runs:
        given = {port.name: inputs[port.name] for port in reference.get_inputs()}
        outputs = model.run(given).items()
        for (name, got), wanted in zip(outputs, reference.run(None, given), strict=True):
            bound = tolerance * np.abs(wanted).max()
            assert bound > 0, f"{name} is all zeros or has a NaN, and so would show nothing"
            np.testing.assert_allclose(got.numpy(), wanted, 0, bound, err_msg=name, strict=True)
