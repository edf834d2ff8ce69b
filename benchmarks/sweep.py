"""Times wgk over axis lengths at a constant size, and at one size and ten times that."""

import math
import sys

from program import CORE_OPERATORS, RESULTS_FORMAT, Json, log, option_parser, save
from suites import FLOAT_BYTES, along

OPERATORS = (*CORE_OPERATORS, "Add", "Transpose", "Concat", "MatMul")
# LayerNormalization's statistics run to the last axis, so any other axis is a longer row.
LAST_AXIS_ONLY = ("LayerNormalization", "MatMul")
SCALING_ROWS = 64
SCALING_FACTOR = 10


def lengths(longest: int) -> list[int]:
    """The powers of two, and an odd length between each two of them."""
    powers = [1 << exponent for exponent in range(1, longest.bit_length())]
    return sorted(powers + [(3 * power // 2) | 1 for power in powers[:-1]])


def shape_of(position: str, length: int, elements: int) -> tuple[list[int], int]:
    """A shape of at most `elements`, and the axis in it that has `length`."""
    others = elements // length
    if position == "middle":
        inner = 1 << (others.bit_length() // 2)
        return [others // inner, length, inner], 1
    return ([length, others], 0) if position == "first" else ([others, length], 1)


def points_of(operator: str, elements: int, dtype: str) -> list[tuple[Json, Json]]:
    """Each point's labels and its case. Larger inputs come first, and serve the smaller too."""
    points = []
    positions = ["last"] if operator in LAST_AXIS_ONLY else ["last", "middle", "first"]
    for position in positions:
        for length in reversed(lengths(min(elements // 4, 1 << 24))):
            shape, axis = shape_of(position, length, elements)
            case = along(operator, f"{position}-{length}", dtype, shape, axis)
            points.append(({"position": position, "length": length, "shape": shape}, case))
    for factor in (1, SCALING_FACTOR):
        shape = [SCALING_ROWS, factor * elements // 2 // SCALING_ROWS]
        labels = {"inputBytes": math.prod(shape) * FLOAT_BYTES[dtype], "shape": shape}
        points.append((labels, along(operator, f"scaling-{factor}", dtype, shape, 1)))
    return points


def main() -> int:
    parser = option_parser(__doc__, "sweep.json")
    parser.add_argument("--dtype", choices=FLOAT_BYTES, default="float32")
    parser.add_argument("--mebibytes", type=int, default=256, help="the input's size (%(default)s)")
    parser.add_argument("--check", action="store_true", help="check every output, which is slow")
    options = parser.parse_args()
    if options.mebibytes < 1:
        parser.error("--mebibytes must be at least 1")
    if not set(options.operators or ()) <= set(OPERATORS):
        parser.error(f"--operators takes {', '.join(OPERATORS)}")

    results: Json = {
        "resultsFormat": RESULTS_FORMAT,
        "kind": "sweep",
        "wgk": options.wgk.version(),
        "dtype": options.dtype,
        "mebibytes": options.mebibytes,
        "floors": {},
        "cases": [],
    }
    save(results, options.output)
    elements = (options.mebibytes << 20) // FLOAT_BYTES[options.dtype]
    method = ["--batch-ms", "2"] + ([] if options.check else ["--no-check"])
    for operator in options.operators or OPERATORS:
        points = points_of(operator, elements, options.dtype)
        log(f"{operator}: {len(points)} cases")
        report = options.wgk.bench(operator, [case for _, case in points], method)
        if "device" in report:
            results["device"] = report["device"]
            results["floors"][operator] = report["floor"]
        for (labels, _), record in zip(points, report["cases"], strict=True):
            results["cases"].append({"operator": operator, **labels, "wgk": record})
        save(results, options.output)
    failed = sum(case["wgk"]["status"] == "failed" for case in results["cases"])
    log(f"wrote {options.output}; {failed} of {len(results['cases'])} cases failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
