"""Shows that the kernel suites can fail. Usage: plant_faults.py PROGRAM [OPTION...]

Plants one fault at a time in a copy of kernels/ and runs `PROGRAM test` on it, with the options.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

KERNELS = Path(__file__).resolve().parent.parent / "kernels"


class Fault(NamedTuple):
    name: str
    operator: str
    template: str
    right: str
    wrong: str
    hidden_by: str = ""  # Why no result may show it.

    def path(self, kernels: Path) -> Path:
        return kernels / f"{self.template}.wgsl.jinja"


FAULTS = [
    Fault("a dropped barrier", "ReduceSumSquare", "lib/workgroup/team", "workgroupBarrier();", ""),
    Fault(
        "a bound off by one",
        "ReduceSumSquare",
        "lib/invocation/load",
        "let outside = guarded && position >= params.length;",
        "let outside = guarded && position > params.length;",
    ),
    Fault(
        "a partial total counted twice",
        "ReduceSumSquare",
        "lib/workgroup/partials",
        "* TEAM < count",
        "* TEAM <= count",
    ),
    Fault(
        "a board that is not wiped", "ReduceSumSquare", "lib/dispatch/gather", "wipe(strip);", ""
    ),
    Fault("an inbox that is not wiped", "Softmax", "lib/dispatch/share", "wipe(inbox);", ""),
    Fault(
        "a helper that writes the slice it helped with",
        "Softmax",
        "lib/dispatch/share",
        " && slice == group.x",
        "",
    ),
    Fault("a reversed tie", "ArgMin", "arg/best", "k{{ n }} < key", "k{{ n }} <= key"),
    Fault(
        "zeros that do not tie",
        "ArgMin",
        "lib/invocation/key",
        "(INFINITE | SIGN) - element,",
        "(INFINITE | SIGN) - element - u32(element == SIGN),",
    ),
    Fault(
        "a sum that is not rescaled",
        "Softmax",
        "softmax/exponentials",
        "rescaled(total, largest) + exponentials",
        "total.y + exponentials",
    ),
    Fault(
        "a write past an odd row",
        "Softmax",
        "lib/workgroup/rewrite",
        "if (low && high) {",
        "if (low) {",
    ),
    Fault(
        "a variance that lacks the gap between parts",
        "LayerNormalization",
        "norm/moments",
        " + gap * pull * large.x",
        "",
    ),
    Fault("a dropped carry", "ReduceSum", "reduce/operators/integers", "+= u32(carry)", "+= 0u"),
    Fault(
        "a first NaN that is passed over",
        "ArgMin",
        "arg/best",
        "select(winner, Accumulator(), unbeatable)",
        "winner",
    ),
    Fault(
        "a tie for the higher index", "TopK", "topk/parts/entry", '"(a.y < b.y)"', '"(a.y > b.y)"'
    ),
    Fault(
        "NaNs that rank by their bits",
        "TopK",
        "topk/parts/entry",
        "max(rough, select(WORST_KEY, NAN_KEY, real))",
        "select(WORST_KEY, rough, real)",
    ),
    Fault(
        "a sort without its first barrier",
        "TopK",
        "topk/parts/bitonic",
        "workgroupBarrier();",
        "",
        hidden_by="it orders only neighbouring threads, which run in step",
    ),
    Fault(
        "a sort without its later barriers",
        "TopK",
        "topk/parts/bitonic",
        "workgroupBarrier();\n}\n\nfn merge_",
        "}\n\nfn merge_",
    ),
    Fault("a sift that keeps every tie", "TopK", "topk/parts/sift", "items ^= spare;", ""),
    Fault("a merge cut off by one", "TopK", "topk/topk-merge", "step <= end", "step < end"),
    Fault(
        "a bound that drops its last chunk",
        "TopK",
        "topk/topk-filter",
        "(position_in(window.high) + 1u) <<",
        "max(position_in(window.high), 1u) <<",
    ),
    Fault(
        "a selection that stops one entry early",
        "TopK",
        "topk/topk-radix",
        "    if (window.through <= params.k) { return; }",
        "    if (window.through <= params.k + 1u) { return; }",
    ),
]


def run_suite(command: list[str], operator: str, kernels: Path) -> dict[str, Any]:
    program, *options = command
    arguments = [program, "test", operator, "--kernels", str(kernels), "--json", *options]
    result = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if not result.stdout:
        sys.exit(result.stderr)
    report: dict[str, Any] = json.loads(result.stdout)["operators"][0]
    return report


def run_with_fault(command: list[str], fault: Fault) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        kernels = shutil.copytree(KERNELS, Path(folder) / "kernels")
        template = fault.path(kernels)
        template.write_text(template.read_text().replace(fault.right, fault.wrong, 1))
        return run_suite(command, fault.operator, kernels)


def main(command: list[str]) -> int:
    for fault in FAULTS:
        if fault.right not in fault.path(KERNELS).read_text():
            sys.exit(f"{fault.name}: {fault.template} no longer holds {fault.right!r}")

    runs = {}
    for operator in sorted({fault.operator for fault in FAULTS}):
        report = run_suite(command, operator, KERNELS)
        if report["failed"]:
            sys.exit(f"{operator} fails with no fault planted")
        runs[operator] = report["runs"]

    caught = unexplained = 0
    for fault in FAULTS:
        report = run_with_fault(command, fault)
        # A shader that does not compile says nothing about the cases.
        if report["runs"] != runs[fault.operator]:
            sys.exit(f"{fault.name} stops a shader from running: {report['failures'][:1]}")
        caught += report["failed"] > 0
        unexplained += not report["failed"] and not fault.hidden_by
        cases = report["passed"] + report["failed"]
        excuse = f": {fault.hidden_by}" if fault.hidden_by and not report["failed"] else ""
        print(f"{fault.name}: {report['failed']} of {cases} cases fail{excuse}", flush=True)
    print(f"{caught} of {len(FAULTS)} faults caught")
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
