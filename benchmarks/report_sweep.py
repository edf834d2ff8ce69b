"""The page and the chart of sweep.py's results."""

import statistics

from matplotlib.figure import Figure

from program import Json
from tables import by_operator, figure, is_timed, shape_text, table, why_not_timed

TITLE = "Bandwidth against axis length"
COLOURS = {"last": "#0072b2", "middle": "#e69f00", "first": "#009e73"}
DIP_SHARE = 2 / 3


def bandwidth(case: Json) -> float:
    return float(case["wgk"]["gigabytesPerSecond"])


def curves_of(results: Json) -> dict[tuple[str, str], list[Json]]:
    """The timed cases of each operator and position of the axis, by length."""
    curves: dict[tuple[str, str], list[Json]] = {}
    for case in results["cases"]:
        if "length" in case and is_timed(case):
            curves.setdefault((case["operator"], case["position"]), []).append(case)
    return {key: sorted(curve, key=lambda it: it["length"]) for key, curve in curves.items()}


def plateau(curve: list[Json]) -> float:
    """The upper quartile, which a wide dip does not drag down as it would the median."""
    return sorted(map(bandwidth, curve))[3 * len(curve) // 4]


def dips(curve: list[Json]) -> list[Json]:
    return [case for case in curve if bandwidth(case) < DIP_SHARE * plateau(curve)]


def scaling_rows(results: Json) -> list[list[str]]:
    return [
        [
            case["operator"],
            shape_text(case),
            f"{case['inputBytes'] / 2**20:,g}",
            figure(case["wgk"]["microseconds"]),
            figure(bandwidth(case)),
            f"{case['wgk']['scratchBytes']:,}",
        ]
        for case in results["cases"]
        if "inputBytes" in case and is_timed(case)
    ]


def sections(results: Json) -> list[str]:
    curves = curves_of(results)
    summary = [
        [
            *key,
            figure(min(map(bandwidth, curve))),
            figure(statistics.median(map(bandwidth, curve))),
            figure(max(map(bandwidth, curve))),
            f"{len(dips(curve))} of {len(curve)}",
        ]
        for key, curve in curves.items()
    ]
    low = [
        [*key, shape_text(case), figure(bandwidth(case)), case["wgk"]["variant"]]
        for key, curve in curves.items()
        for case in dips(curve)
    ]
    parts = [
        f"Inputs are at most {results['mebibytes']} MiB of {results['dtype']}. Figures are GB/s.",
        table(["Operator", "Axis", "Least", "Median", "Most", "Dips"], summary),
        "## Dips",
        f"A dip is a length below {DIP_SHARE:.0%} of the upper quartile of its curve.",
        table(["Operator", "Axis", "Shape", "GB/s", "Variant"], low) if low else "There are none.",
        "## Ten times the size",
        table(["Operator", "Shape", "MiB", "µs", "GB/s", "Scratch, bytes"], scaling_rows(results)),
    ]
    gaps = [
        [case["operator"], shape_text(case), why_not_timed(case["wgk"])]
        for case in results["cases"]
        if not is_timed(case)
    ]
    return parts + (["## Not timed", table(["Operator", "Shape", "Reason"], gaps)] if gaps else [])


def chart(results: Json) -> Figure:
    operators = list(by_operator(results["cases"]))
    result = Figure(figsize=(8, 1 + 1.7 * len(operators)), layout="constrained")
    grid = result.subplots(len(operators), sharex=True, sharey=True, squeeze=False)
    panels = dict(zip(operators, grid[:, 0], strict=True))
    legend = {}
    for (operator, position), curve in curves_of(results).items():
        points = [case["length"] for case in curve], list(map(bandwidth, curve))
        (legend[f"{position} axis"],) = panels[operator].plot(
            *points, ".-", color=COLOURS[position], linewidth=1, markersize=4
        )
    for operator, axes in panels.items():
        if floor := results["floors"].get(operator):
            copy = floor["copyGigabytesPerSecond"]
            legend["copy"] = axes.axhline(copy, color="#999999", linestyle="--", linewidth=1)
        axes.set_title(operator, loc="left", fontsize=10)
        axes.set_ylabel("GB/s")
    bottom = grid[-1, 0]
    bottom.set_xscale("log", base=2)
    bottom.xaxis.set_major_formatter("{x:,.0f}")
    bottom.set_ylim(bottom=0)
    bottom.set_xlabel("Axis length")
    result.suptitle(
        f"{results['device']['name']}, {results['mebibytes']} MiB of {results['dtype']}"
    )
    result.legend(
        list(legend.values()), list(legend), loc="outside lower center", ncols=4, frameon=False
    )
    return result
