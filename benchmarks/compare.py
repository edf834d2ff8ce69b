"""Times wgk, PyTorch and ONNX Runtime on one GPU, and checks that they compute the same."""

import contextlib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from program import RESULTS_FORMAT, Json, Program, ProgramError, log, option_parser, save
from suites import SUITES
from worker import Worker
from workload import Workload, save_noise

PEERS = ("pytorch", "compile", "ort")
# Each holds a CUDA context, and with it some hundred megabytes of the GPU's memory.
MOST_COMPILERS = 10
ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    # The workers already compile side by side.
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}

Assignments = list[tuple[Worker, list[Workload]]]


def for_compiler(workloads: list[Workload]) -> list[Workload]:
    """Each operator's first, middle and last case of each type."""
    groups: dict[tuple[str, str], list[Workload]] = {}
    for workload in workloads:
        groups.setdefault((workload.operator, workload.dtype), []).append(workload)
    return [
        group[index]
        for group in groups.values()
        for index in sorted({0, len(group) // 2, len(group) - 1})
    ]


def assign(peer: str, workloads: list[Workload], timeout: float) -> Assignments:
    if peer != "compile":
        return [(Worker("peer_ort" if peer == "ort" else "peer_torch", timeout), workloads)]
    chosen = for_compiler(workloads)
    count = min(os.cpu_count() or 1, MOST_COMPILERS, len(chosen))
    return [(Worker("peer_torch", timeout), chosen[first::count]) for first in range(count)]


class Comparison:
    def __init__(self, wgk: Program, workloads: list[Workload], output: Path) -> None:
        self.wgk = wgk
        self.workloads = workloads
        self.output = output
        self.cases: dict[str, Json] = {
            workload.name: {
                "operator": workload.operator,
                "name": workload.case["name"],
                "dtype": workload.dtype,
                "shape": workload.shape,
                "operands": list(workload.shapes.values())[1:],
                "parameters": workload.parameters,
            }
            for workload in workloads
        }
        self.results: Json = {
            "resultsFormat": RESULTS_FORMAT,
            "kind": "comparison",
            "wgk": wgk.version(),
            "floors": {},
            "peers": {},
            "cases": list(self.cases.values()),
        }

    def prepare(self, peers: dict[str, Assignments]) -> None:
        """Does side by side all that is not timed: imports, compilation and wgk's answers."""

        def start(peer: str, worker: Worker, workloads: list[Workload]) -> None:
            description = worker.call("describe")
            if "reason" in description:
                log(f"{peer}: {description['reason']}")
            if "version" not in self.results["peers"].get(peer, {}):
                self.results["peers"][peer] = description
            for workload in workloads if peer == "compile" and "version" in description else []:
                worker.call("compile_ahead", workload)

        def answer(workload: Workload) -> None:
            try:
                workload.save_answers(self.wgk)
            except ProgramError as error:
                log(f"{workload.name}: {error}")

        save_noise(self.workloads)
        starts = [(peer, *assigned) for peer in peers for assigned in peers[peer]]
        with ThreadPoolExecutor(len(starts)) as starters, ThreadPoolExecutor(4) as runners:
            futures = [starters.submit(start, *arguments) for arguments in starts]
            list(runners.map(answer, self.workloads))
            log("wgk's answers are saved")
            for future in futures:
                future.result()
        log("the peers are ready")

    def time_wgk(self, operator: str) -> None:
        report = self.wgk.bench(
            operator, [it.case for it in self.workloads if it.operator == operator]
        )
        if "device" in report:
            self.results["device"] = report["device"]
            self.results["floors"][operator] = report["floor"]
        for record in report["cases"]:
            self.record("wgk", f"{operator} {record['name']}", record)

    def time_peer(self, peer: str, assignments: Assignments) -> None:
        function = "measure_compiled" if peer == "compile" else "measure"
        for worker, workloads in assignments:
            for workload in workloads:
                self.record(peer, workload.name, worker.call(function, workload))

    def record(self, who: str, name: str, result: Json) -> None:
        self.cases[name][who] = result
        save(self.results, self.output)
        time = result.get("microseconds")
        outcome = f"{time:.1f} us, {result['check']}" if time is not None else result.get("reason")
        log(f"{who} {name}: {outcome}")


def main() -> int:
    parser = option_parser(__doc__, "comparison.json")
    parser.add_argument("--suite", choices=SUITES, default="core")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--filter", default="", metavar="TEXT", help="part of the cases' names")
    parser.add_argument(
        "--timeout", type=float, default=120, metavar="SECONDS", help="a peer's time for one case"
    )
    options = parser.parse_args()
    os.environ.update(ENVIRONMENT | dict(os.environ))

    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as workers:
        workloads = [
            Workload(operator, case, Path(scratch))
            for operator, case in SUITES[options.suite](options.wgk)
            if options.filter in case["name"] and operator in (options.operators or [operator])
        ]
        if not workloads:
            parser.error(f"no case of the suite {options.suite} matches --operators and --filter")
        comparison = Comparison(options.wgk, workloads, options.output)
        save(comparison.results, options.output)
        peers = {peer: assign(peer, workloads, options.timeout) for peer in options.peers}
        for assignments in peers.values():
            for worker, _ in assignments:
                workers.callback(worker.close)
        comparison.prepare(peers)

        # From here on, one process at a time uses the GPU.
        for operator in dict.fromkeys(workload.operator for workload in workloads):
            comparison.time_wgk(operator)
        for peer, assignments in peers.items():
            if "version" in comparison.results["peers"][peer]:
                comparison.time_peer(peer, assignments)

    failed = [name for name, case in comparison.cases.items() if case["wgk"]["status"] == "failed"]
    log(f"wrote {options.output}" + (f"; wgk failed {', '.join(failed)}" if failed else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
