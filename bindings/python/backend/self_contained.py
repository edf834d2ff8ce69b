"""scikit-build-core's backend, followed by auditwheel.

auditwheel copies the shared libraries into the wheel under names of their own. Without that, wgk's
OpenSSL and the one that Python has loaded would stand in for each other.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if sys.platform != "linux":
        return build.build_wheel(wheel_directory, config_settings, metadata_directory)
    with tempfile.TemporaryDirectory() as scratch:
        # The build folder holds the provisioned libraries, so it must outlive the build.
        settings = {"build-dir": f"{scratch}/build", **(config_settings or {})}
        bare = Path(scratch, build.build_wheel(scratch, settings, metadata_directory))
        repaired = Path(scratch, "repaired")
        subprocess.run(
            [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired, bare],
            check=True,
        )
        [wheel] = repaired.iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name
