from pathlib import Path
from typing import NamedTuple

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
