"""Turns the results of compare.py or sweep.py into a Markdown page and an SVG chart."""

import argparse
import json
from pathlib import Path

import matplotlib

import report_comparison
import report_sweep
from program import RESULTS_FORMAT, Json

REPORTS = {"comparison": report_comparison, "sweep": report_sweep}


def setting(results: Json) -> str:
    device = results["device"]
    floors = results["floors"].values()

    def span(key: str, digits: int) -> str:
        values = [floor[key] for floor in floors]
        return " to ".join(dict.fromkeys(f"{it:,.{digits}f}" for it in (min(values), max(values))))

    return (
        f"{results['wgk']} on {device['name']} ({device['backend']}, {device['driver']}).\n"
        f"Copy: {span('copyGigabytesPerSecond', 0)} GB/s. "
        f"Empty dispatch: {span('dispatchMicroseconds', 1)} µs."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the .md and .svg are written beside it")
    file = parser.parse_args().results
    results = json.loads(file.read_text())
    if results.get("resultsFormat") != RESULTS_FORMAT:
        parser.error(f"{file} does not hold results of format {RESULTS_FORMAT}")
    if "device" not in results:
        parser.error(f"{file} holds no timing of wgk")
    report = REPORTS[results["kind"]]
    page, chart = file.with_suffix(".md"), file.with_suffix(".svg")

    parts = [f"# {report.TITLE}", setting(results), f"![{report.TITLE}]({chart.name})"]
    page.write_text("\n\n".join(parts + report.sections(results)) + "\n", encoding="utf-8")
    # Text stays text, and the same results give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "wgk"})
    matplotlib.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})
    report.chart(results).savefig(chart, metadata={"Date": None})
    print(page, chart, sep="\n")


if __name__ == "__main__":
    main()
