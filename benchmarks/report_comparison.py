"""The page and the chart of compare.py's results."""

import statistics

from matplotlib.figure import Figure

from program import Json
from tables import by_operator, figure, is_timed, shape_text, table, why_not_timed

TITLE = "wgk beside its peers"
NAMES = {
    "wgk": "wgk",
    "pytorch": "PyTorch, CUDA",
    "compile": "torch.compile",
    "ort": "ONNX Runtime, WebGPU",
}
COLOURS = {"wgk": "#0072b2", "pytorch": "#e69f00", "ort": "#999999"}
PEERS = ("pytorch", "compile", "ort")
SHOWN_PARAMETERS = ("axis", "axes", "k", "perm", "mode")


def time_of(case: Json, who: str) -> float:
    """In microseconds, or 0 unless both it and wgk have one."""
    return float(case.get(who, {}).get("microseconds") or 0) if is_timed(case) else 0


def over_floor(cases: list[Json], who: str) -> list[float]:
    return [time_of(it, who) / it["wgk"]["floorMicroseconds"] for it in cases if time_of(it, who)]


def over_wgk(cases: list[Json], who: str) -> list[float]:
    return [time_of(it, who) / time_of(it, "wgk") for it in cases if time_of(it, who)]


def mean_text(ratios: list[float], cases: list[Json]) -> str:
    if not ratios:
        return ""
    count = "" if len(ratios) == len(cases) else f" ({len(ratios)})"
    return figure(statistics.geometric_mean(ratios)) + count


def groups_of(results: Json) -> dict[str, list[Json]]:
    return by_operator(results["cases"]) | {"All": results["cases"]}


def wins(case: Json, peer: str) -> bool:
    return 0 < time_of(case, peer) < time_of(case, "wgk")


def time_text(case: Json, who: str) -> str:
    if not time_of(case, who):
        return ""
    text = figure(time_of(case, who))
    mark = {"differs": " ≠", "unchecked": " ?"}.get(case[who]["check"], "")
    return (f"**{text}**" if wins(case, who) else text) + mark


def case_row(case: Json) -> list[str]:
    given = case["parameters"]
    call = [f"{name} {given[name]}" for name in SHOWN_PARAMETERS if name in given]
    if case["operator"] != "LayerNormalization":
        call += [shape_text({"shape": shape}) for shape in case["operands"]]
    return [
        case["name"],
        ", ".join([shape_text(case), *call]),
        *(time_text(case, who) for who in NAMES),
        mean_text(over_floor([case], "wgk"), [case]),
        case.get("wgk", {}).get("variant", ""),
    ]


def losses(cases: list[Json]) -> str:
    rows = [
        [
            f"{case['operator']} {case['name']}",
            NAMES[peer],
            figure(time_of(case, "wgk")),
            figure(time_of(case, peer)),
            f"{time_of(case, 'wgk') / time_of(case, peer) - 1:.1%}",
        ]
        for peer in PEERS
        for case in cases
        if wins(case, peer)
    ]
    header = ["Case", "Peer", "wgk, µs", "Peer, µs", "wgk takes longer by"]
    return table(header, rows) if rows else "In no case that was timed."


def gaps(results: Json) -> list[list[str]]:
    rows = []
    for case in results["cases"]:
        for who in NAMES:
            result = case.get(who, {})
            is_gap = not is_timed(case) if who == "wgk" else "reason" in result
            if is_gap:
                rows.append(
                    [f"{case['operator']} {case['name']}", NAMES[who], why_not_timed(result)]
                )
    return rows


def sections(results: Json) -> list[str]:
    groups = groups_of(results)
    described = [
        [NAMES[peer], it.get("version") or f"Not run: {why_not_timed(it)}"]
        for peer in PEERS
        if (it := results["peers"].get(peer))
    ]
    parts = [
        table(["Peer", "Version"], described),
        "## Geometric means",
        "A count in brackets is that of the cases timed, where it is not all. Time over the floor:",
        table(
            ["Operator", "Cases", *(NAMES[who] for who in COLOURS)],
            (
                [name, len(cases), *(mean_text(over_floor(cases, who), cases) for who in COLOURS)]
                for name, cases in groups.items()
            ),
        ),
        "The peer's time over wgk's:",
        table(
            ["Operator", *(NAMES[peer] for peer in PEERS)],
            (
                [name, *(mean_text(over_wgk(cases, peer), cases) for peer in PEERS)]
                for name, cases in groups.items()
            ),
        ),
        "## Where a peer is faster",
        losses(results["cases"]),
        "## Every case",
        "Times are in µs. A peer's time is **bold** where it beats wgk's. ≠ marks an output that\n"
        "differs from wgk's, and ? one that was not checked.",
    ]
    header = ["Case", "Call", *NAMES.values(), "wgk over the floor", "Variant"]
    for operator, cases in by_operator(results["cases"]).items():
        parts += [f"### {operator}", table(header, map(case_row, cases))]
    if rows := gaps(results):
        parts += ["## Not timed", table(["Case", "By", "Reason"], rows)]
    return parts


def chart(results: Json) -> Figure:
    groups = groups_of(results)
    result = Figure(figsize=(8, 1.2 + 0.65 * len(groups)), layout="constrained")
    axes = result.subplots()
    for place, (who, colour) in enumerate(COLOURS.items()):
        means = {
            row + 0.27 * (place - 1): statistics.geometric_mean(ratios)
            for row, cases in enumerate(groups.values())
            if (ratios := over_floor(cases, who))
        }
        if means:
            # The bars start at the floor itself.
            widths = [mean - 1 for mean in means.values()]
            bars = axes.barh(list(means), widths, 0.25, 1, color=colour, label=NAMES[who])
            axes.bar_label(bars, [figure(mean) for mean in means.values()], padding=3, fontsize=9)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.margins(x=0.1)
    axes.set_yticks(range(len(groups)), [f"{name} ({len(it)})" for name, it in groups.items()])
    axes.invert_yaxis()
    axes.set_xlabel("GPU time over that of a copy, geometric mean of cases (lower is faster)")
    axes.set_title(results["device"]["name"], loc="left")
    result.legend(loc="outside lower center", ncols=len(COLOURS), frameon=False)
    return result
