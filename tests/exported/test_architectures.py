"""Tiny networks through both of PyTorch's exporters, against PyTorch itself."""

import numpy as np
import pytest
import torch
from architectures import ARCHITECTURES
from exports import EXPORTERS, export

import wgk


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_an_export_agrees_with_its_module(name, exporter, tmp_path):
    if (name, exporter) == ("mamba", "torchscript"):
        pytest.skip("This exporter writes an illegal graph, on which ONNX Runtime fails too.")
    architecture = ARCHITECTURES[name]
    module, outputs = architecture.module(), list(architecture.outputs)
    path = tmp_path / "m.onnx"
    export(module, architecture.inputs(0), outputs, path, exporter, architecture.free_axes())
    models = [wgk.Model(path, fuse=fuse) for fuse in (True, False)]
    for inputs in map(architecture.inputs, (0, 1)):
        with torch.no_grad():
            result = module(**{key: torch.from_numpy(x) for key, x in inputs.items()})
        for model in models:
            for output, got in model.run(inputs).items():
                wanted = (result if torch.is_tensor(result) else result[output]).numpy()
                largest = np.abs(wanted).max()
                assert wanted.std() > largest / 20, f"{output} is too even to show a fault"
                np.testing.assert_allclose(
                    got.numpy(), wanted, 0, 1e-4 * largest, err_msg=output, strict=True
                )
