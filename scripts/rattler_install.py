"""Installs conda-forge packages without conda. Usage: rattler_install.py FOLDER SPEC..."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
    # rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(0)
