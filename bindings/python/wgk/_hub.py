import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from . import _arguments, _core


class Snapshot(NamedTuple):
    """A verified package in the cache."""

    folder: Path
    commit: str


def pull(repository: str, *, trust_remote_code: bool = False) -> Snapshot:
    """Brings the cache up to the commit that the Hub reports for "org/name@revision".

    A repository outside the organisation webgpu-kernels needs `trust_remote_code`.
    """
    folder, commit = _core.pull(
        _arguments.text("repository", repository),
        _arguments.flag("trust_remote_code", trust_remote_code),
    )
    return Snapshot(Path(folder), commit)


@contextlib.contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each file, if standard error is a terminal. Ctrl-C is raised from the callback."""
    setting = os.environ.get("HF_HUB_DISABLE_PROGRESS_BARS", "")
    disable = setting.upper() in ("1", "ON", "YES", "TRUE") or None
    bars: dict[str, Any] = {}
    with contextlib.ExitStack() as stack:

        def show(file: str, done: int, total: int) -> None:
            if file not in bars:
                from tqdm import tqdm  # Not at the top, because most runs download nothing.

                stack.close()
                bar = tqdm(
                    desc=file, total=total, initial=done, unit="B", unit_scale=True, disable=disable
                )
                bars[file] = stack.enter_context(bar)
            bars[file].update(done - bars[file].n)

        yield show


def fetch(name: str) -> Path:
    """The path of "ORG/NAME[@REVISION]:PATH" in huggingface_hub's cache, downloaded if need be."""
    with progress_bars() as progress:
        return _core.fetch(_arguments.text("name", name), progress)
