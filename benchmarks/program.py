"""The wgk program, its cases, and the options that the benchmark commands share."""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CORE_OPERATORS = ("Softmax", "LayerNormalization", "ReduceSumSquare", "ArgMin", "TopK")
RESULTS_FORMAT = 1
STARTED = time.monotonic()


class ProgramError(Exception):
    """A command of wgk has failed."""


@dataclass(frozen=True)
class Program:
    command: str

    def run(self, *arguments: str | Path) -> tuple[str, str]:
        """The JSON that a command prints, and what to say if it has failed."""
        done = subprocess.run(
            [self.command, *arguments, "--json"], capture_output=True, text=True, check=False
        )
        failure = f"wgk {arguments[0]} ended with status {done.returncode}: {done.stderr}"
        return done.stdout, failure.strip() if done.returncode else ""

    def call(self, *arguments: str | Path) -> None:
        if failure := self.run(*arguments)[1]:
            raise ProgramError(failure)

    def version(self) -> str:
        return subprocess.check_output([self.command, "--version"], text=True).strip()

    def model_cases(self, operator: str) -> list[Json]:
        """The cases of the operator's bench.json that have the shapes of real models."""
        with tempfile.TemporaryDirectory() as folder:
            self.call("pack", folder, operator)
            cases = json.loads(next(Path(folder).rglob("bench.json")).read_text())["cases"]
        return [case for case in cases if case.get("preset") == "model"]

    def bench(self, operator: str, cases: list[Json], options: Sequence[str] = ()) -> Json:
        """The report of `wgk bench`, with a record for each case even if it ends early."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "bench.json")
            file.write_text(json.dumps({"cases": cases}))
            text, failure = self.run("bench", operator, "--cases", file, *options)
        if failure:
            log(failure)
        report: Json = {"cases": []}
        # A report that was cut short ends inside its list of cases.
        for ending in ("", "]}"):
            with contextlib.suppress(json.JSONDecodeError):
                report = json.loads(text + ending)
        for case in cases[len(report["cases"]) :]:
            report["cases"].append({"name": case["name"], "status": "failed", "reason": failure})
        return report


def option_parser(description: str | None, output: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "-o", "--output", type=Path, default=Path(output), help="the results (%(default)s)"
    )
    parser.add_argument(
        "--wgk",
        type=Program,
        default=str(Path(__file__).resolve().parent.parent / "wgk"),
        metavar="PROGRAM",
        help="the wgk program (the checkout's)",
    )
    parser.add_argument("--operators", nargs="+", metavar="NAME", help="time only these")
    return parser


def save(results: Json, file: Path) -> None:
    """Replaces the file whole, so that an interrupted run leaves its last complete state."""
    staged = file.with_name(file.name + ".partial")
    staged.write_text(json.dumps(results, indent=1) + "\n")
    staged.replace(file)


def log(message: str) -> None:
    print(f"[{time.monotonic() - STARTED:4.0f} s] {message}", file=sys.stderr, flush=True)
