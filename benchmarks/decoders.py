"""Times language models in wgk, llama.cpp's Vulkan build and ONNX Runtime GenAI."""

import argparse
import itertools
import json
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from decoder_peers import PEERS, Figures
from decoder_shapes import SHAPES, write_folder
from model_peers import Unavailable

# By peer, then by model.
Results = dict[str, dict[str, Figures]]
TITLES = {
    "generated": "Generated, tokens a second",
    "prompt": "Prompt of 512, tokens a second",
    "deep": "Generated after 4,096, tokens a second",
    "coldSeconds": "First token of a new process, seconds",
}


def print_tables(results: Results) -> None:
    models = list(dict.fromkeys(itertools.chain(*results.values())))
    for key, title in TITLES.items():
        print(f"\n| {title} | {' | '.join(models)} |\n" + "| --- " * (len(models) + 1) + "|")
        for peer, row in results.items():
            numbers = [row.get(model, {}).get(key) for model in models]
            if any(numbers):
                cells = [f"{n:,.{0 if n > 10 else 2}f}" if n else "" for n in numbers]
                print(f"| {peer} | {' | '.join(cells)} |")


def draw_chart(results: Results, path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "wgk", "font.family": "sans-serif"}
    models = list(dict.fromkeys(itertools.chain(*results.values())))
    figure, plots = plt.subplots(1, 2, figsize=(10, 4.2), sharey=True, layout="constrained")
    height = 1 / (len(results) + 1)
    for plot, key in zip(plots, TITLES, strict=False):
        for index, (peer, row) in enumerate(results.items()):
            places = [
                models.index(model) + (index - (len(results) - 1) / 2) * height for model in row
            ]
            label = peer.replace("-no-tensor-cores", " without tensor cores").replace(
                "genai", "ONNX Runtime GenAI"
            )
            bars = plot.barh(places, [it[key] for it in row.values()], height, label=label)
            plot.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize=8)
        plot.set(
            title=TITLES[key],
            xticks=[],
            yticks=range(len(models)),
            yticklabels=models,
            xmargin=0.12,
        )
        plot.spines[["top", "right", "bottom"]].set_visible(False)
    plots[0].invert_yaxis()
    figure.legend(
        *plots[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    figure.savefig(path, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="*", default=["135M", "1B"], choices=SHAPES)
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=PEERS)
    parser.add_argument(
        "--folder", type=Path, help="keeps the models, about 15 GB, for another run"
    )
    parser.add_argument("--json", type=Path, help="a file to add the figures to, as they come")
    parser.add_argument("--chart", type=Path, help="an .svg file to draw them in")
    given = parser.parse_args()

    results: Results = (
        json.loads(given.json.read_text()) if given.json and given.json.exists() else {}
    )
    has_failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for peer, name, is_int4 in itertools.product(given.peers, given.shapes, (True, False)):
            folder = (given.folder or Path(scratch)) / name
            if not folder.exists():
                write_folder(SHAPES[name], folder)
            model = f"{name}, {'int4' if is_int4 else '16-bit'}"
            try:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    figures = pool.submit(PEERS[peer], folder, SHAPES[name], is_int4).result()
            except (ModuleNotFoundError, Unavailable) as reason:
                print(f"{peer} is skipped: {reason}", file=sys.stderr)
            except Exception as error:
                print(
                    f"{peer} failed on {model}: {error!r} {getattr(error, 'stderr', '')}",
                    file=sys.stderr,
                )
                has_failed = True
            else:
                results.setdefault(peer, {})[model] = figures
                if given.json:
                    given.json.write_text(json.dumps(results, indent=2) + "\n")
    print_tables(results)
    if given.chart:
        draw_chart(results, given.chart)
    return 0 if results and not has_failed else 1


if __name__ == "__main__":
    sys.exit(main())
