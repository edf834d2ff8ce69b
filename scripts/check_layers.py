"""Holds every include in src/ to the order of the layers, and the core to portable headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each may include only those before it.
LAYERS = "core jinja package plan io graph onnx decoder compile gpu runtime api hub".split()  # noqa: SIM905
# These may include only what is named.
NARROWER = {"gpu": {"core"}, "io": {"core"}}
# The GPU layer is under the public classes.
PUBLIC_IN_GPU = {"wgk/device_info.hpp", "wgk/device_options.hpp", "wgk/error.hpp"}
# WebAssembly has none of these, so only the native ends may use them.
NATIVE_HEADERS = re.compile(
    r"thread|future|semaphore|(unistd|dlfcn|pthread|fcntl|wgpu)\.h|(sys|openssl)/.*"
)
BACK_END = "gpu/wgpu_native/"
NATIVE_FOLDERS = ("api/", "hub/", BACK_END)


def faults_of(path: str, text: str) -> Iterator[str]:
    layer = path.split("/")[0]
    if layer not in LAYERS:
        yield "is in no known layer"
        return
    allowed = NARROWER.get(layer, set(LAYERS[: LAYERS.index(layer)])) | {layer, "wgk"}
    for header in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
        is_public = layer == "gpu" and header.startswith("wgk/") and header not in PUBLIC_IN_GPU
        is_private = header.startswith(BACK_END) and not path.startswith(BACK_END)
        if header.split("/")[0] not in allowed or is_public or is_private:
            yield f"includes {header}"
    for header in re.findall(r"^#include <(.+)>", text, re.MULTILINE):
        if NATIVE_HEADERS.fullmatch(header) and not path.startswith(NATIVE_FOLDERS):
            yield f"includes <{header}>"


def main(source: Path) -> int:
    faults = [
        f"{file} {fault}"
        for file in sorted(source.rglob("*.[ch]pp"))
        for fault in faults_of(file.relative_to(source).as_posix(), file.read_text())
    ]
    print("\n".join(faults) or "Every include follows the layers.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(__file__).parents[1] / "src"))
