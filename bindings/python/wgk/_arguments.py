"""Checks arguments on their way to the extension, whose own TypeError would name none of them."""

import contextlib
import numbers
import operator
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._error import ArgumentTypeError


def _wrong(name: str, wanted: str, value: object) -> ArgumentTypeError:
    return ArgumentTypeError(f"{name} must be {wanted}, not {value!r:.80}")


def _listed(value: Any) -> list[Any]:
    """A lone name or number counts as a list of one."""
    is_lone = isinstance(value, str | bytes) or not np.iterable(value)
    return [value] if is_lone else list(value)


def text(name: str, value: object) -> str:
    # Python holds the bytes of a file name that is not UTF-8 as surrogates.
    if not isinstance(value, str) or value.encode(errors="replace").decode() != value:
        raise _wrong(name, "a string of valid Unicode", value)
    return value


def path(name: str, value: object) -> str:
    return text(name, os.fspath(value) if isinstance(value, os.PathLike) else value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise _wrong(name, "True or False", value)
    return bool(value)


def count(name: str, value: Any) -> int:
    with contextlib.suppress(TypeError):
        if 0 <= (number := operator.index(value)) < 2**63:
            return number
    raise _wrong(name, "an integer from 0 to 2**63 - 1", value)


def real(name: str, value: object) -> float:
    if isinstance(value, numbers.Real):
        with contextlib.suppress(OverflowError):
            return float(value)
    raise _wrong(name, "a number", value)


def names(name: str, value: object) -> list[str]:
    return [text(f"each name in {name}", item) for item in _listed(value)]


def integers(name: str, value: object) -> list[int]:
    try:
        return [operator.index(item) for item in _listed(value)]
    except TypeError:
        raise _wrong(name, "integers", value) from None


def dimensions(shape: object, *, may_be_free: bool = False) -> list[int]:
    """With `may_be_free`, a length may be -1."""
    return [
        -1
        if may_be_free and isinstance(length, int | np.integer) and length == -1
        else count("each length in shape", length)
        for length in _listed(shape)
    ]


def paths(name: str, value: object) -> list[str]:
    return [path(f"each path in {name}", item) for item in _listed(value)]


def by_name(name: str, value: object) -> dict[str, Any]:
    """None counts as an empty dictionary."""
    if not isinstance(value, Mapping | None):
        raise _wrong(name, "a dictionary", value)
    return {text(f"each key of {name}", key): item for key, item in (value or {}).items()}
