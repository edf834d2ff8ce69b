"""Prints docs/onnx-operators.md, by offering wgk each of ONNX's node cases in each type."""

import collections
import warnings
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

import wgk.onnx

KINDS = {
    "floats": ["float32", "float16", "bfloat16"],
    "integers": [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)],
    "bool": ["bool"],
}
CODES = {
    name: helper.np_dtype_to_tensor_dtype(np.dtype(name)) for k in KINDS.values() for name in k
}
HEAD = """# ONNX operators in models

`scripts/list_operators.py` writes this page. Of the {total:,} node cases of onnx {version}, wgk
loads {loaded:,} and refuses the rest with a reason. All but
[a few](operators.md#conformance) of those pass.

Types are those of the first input. *Floats* are float32, float16 and bfloat16, and *integers*
have 8 to 64 bits.

| Types | Operators |
| --- | --- |"""


def retyped(case: Any, schema: onnx.defs.OpSchema, dtype: str) -> onnx.ModelProto:
    """With the first input, and all that share its type, in another. The rest become weights."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph, formal = model.graph, schema.inputs
    del graph.output[:], graph.input[1:]
    graph.output.extend(
        helper.make_empty_tensor_value_info(it) for it in graph.node[0].output if it
    )
    graph.input[0].type.tensor_type.elem_type = CODES[dtype]
    for port, data in list(zip(case.model.graph.input, case.data_sets[0][0], strict=True))[1:]:
        place = min(list(graph.node[0].input).index(port.name), len(formal) - 1)
        array = numpy_helper.to_array(data) if isinstance(data, onnx.TensorProto) else data
        is_alike = formal[place].type_str == formal[0].type_str
        array = np.asarray(array, dtype if is_alike else None)
        graph.initializer.append(numpy_helper.from_array(array, port.name))
    return model


def types_of(case: Any) -> set[str]:
    node = case.model.graph.node[0]
    schema = onnx.defs.get_schema(node.op_type, domain=node.domain)
    if not schema.inputs or not case.model.graph.input:
        return set()
    allowed = {it.replace("(float)", "(float32)") for it in schema.inputs[0].types}
    return {
        dtype
        for dtype in CODES
        if f"tensor({dtype})" in allowed and wgk.onnx.is_compatible(retyped(case, schema, dtype))
    }


def describe(types: set[str]) -> str:
    words = []
    for kind, members in KINDS.items():
        held = [it for it in members if it in types]
        words += [kind] if held == members else held
    return ", ".join(words) or "(none)"


def page() -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
        loaded = [case for case in cases if case.model and wgk.onnx.is_compatible(case.model)]
        first: dict[str, Any] = {}
        for case in sorted(loaded, key=lambda case: str(case.name)):
            if case.model and len(case.model.graph.node) == 1:
                first.setdefault(case.model.graph.node[0].op_type, case)
        rows = collections.defaultdict(list)
        for name, case in sorted(first.items()):
            rows[describe(types_of(case))].append(name)
    head = HEAD.format(total=len(cases), version=onnx.__version__, loaded=len(loaded))
    ordered = sorted(rows.items(), key=lambda row: -len(row[1]))
    return "\n".join([head, *(f"| {types} | {', '.join(names)} |" for types, names in ordered)])


if __name__ == "__main__":
    print(page())
