"""A peer in a process of its own, so that its crash or hang loses one case and no more."""

import contextlib
import importlib
import multiprocessing
import os
import signal
import traceback
from concurrent.futures import ProcessPoolExecutor, TimeoutError
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from program import Json


def _call(module: str, function: str, *arguments: Any) -> Json:
    try:
        return getattr(importlib.import_module(module), function)(*arguments) or {}
    except Exception as error:
        return {"reason": "".join(traceback.format_exception_only(error)).strip()}


class Worker:
    def __init__(self, module: str, timeout_seconds: float) -> None:
        self._module = module
        self._timeout_seconds = timeout_seconds
        self._pool: ProcessPoolExecutor | None = None
        self._pid = 0

    def call(self, function: str, *arguments: Any) -> Json:
        """The result of one of the module's functions, or the `reason` why there is none."""
        try:
            if self._pool is None:
                self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
                self._pid = self._pool.submit(os.getpid).result()
            future = self._pool.submit(_call, self._module, function, *arguments)
            result = future.result(self._timeout_seconds)
        except TimeoutError:
            result = {"reason": f"no result within {self._timeout_seconds:g} s"}
        except BrokenProcessPool:
            self._pid = 0
            result = {"reason": "its process died"}
        if "reason" in result:
            # A failure may have left the peer's device unusable.
            self.close()
        return result

    def close(self) -> None:
        if self._pool is not None:
            if self._pid:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self._pid, signal.SIGTERM)
            self._pool.shutdown()
        self._pool, self._pid = None, 0
