"""Every built-in operator, by its ONNX name: `wgk.ops.Gather(table, ids, axis=0)`.

Inputs go in the manifest's order, and attributes by name. The result is a tensor, or a tuple in the
manifest's order if there are several. `wanted` names optional outputs to compute too.
"""

import difflib as _difflib
import functools as _functools
import typing as _typing

from . import _core, _runtime

_names = _functools.cache(_core.operators)


def __dir__() -> list[str]:
    return _names()


def __getattr__(name: str) -> _typing.Callable[..., _typing.Any]:
    if name not in _names():
        near = _difflib.get_close_matches(name, _names(), 1)
        advice = f'; did you mean "{near[0]}"?' if near else ""
        raise AttributeError(f'wgk has no operator "{name}"{advice}')

    def call(*inputs: object, wanted: _typing.Sequence[str] = (), **values: object) -> _typing.Any:
        kernel = _runtime.device_of([*inputs, *values.values()]).load(name)
        results = kernel.run(kernel._by_name(inputs, values), wanted=wanted)
        ordered = tuple(results[port] for port in kernel.outputs if port in results)
        return ordered[0] if len(ordered) == 1 else ordered

    call.__name__ = call.__qualname__ = name
    globals()[name] = call
    return call
