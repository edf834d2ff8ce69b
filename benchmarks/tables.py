"""What both reports need."""

from collections.abc import Iterable, Sequence

from program import Json


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def figure(value: float) -> str:
    """Three digits, or all of those before the point."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def shape_text(case: Json) -> str:
    return " x ".join(map(str, case["shape"]))


def is_timed(case: Json) -> bool:
    """Whether wgk has a time for the case, and gave no wrong output."""
    return bool(case.get("wgk", {}).get("status") == "timed")


def by_operator(cases: list[Json]) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for case in cases:
        groups.setdefault(case["operator"], []).append(case)
    return groups


def why_not_timed(result: Json) -> str:
    reason = result.get("reason") or result.get("fault") or "not run"
    return " ".join(reason.split()).replace("|", "\\|")[:200]
