import functools
import os
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _core
from ._error import ArgumentTypeError, Error
from ._hub import progress_bars
from ._runtime import Device, default_device

Tokens = Iterable[int] | NDArray[np.integer[Any]]

_WEIGHTS = (None, "int8", "int4")


def _tokens(name: str, value: object) -> list[int]:
    if isinstance(value, str | bytes) or not np.iterable(value):
        raise ArgumentTypeError(f"{name} must be a list of token ids, not {value!r:.80}")
    tokens = _arguments.integers(name, value)
    for token in tokens:
        if abs(token) >= 2**63:
            raise Error(f"token {token} is outside the vocabulary")
    return tokens


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "max_tokens": _arguments.count,
    "temperature": _arguments.real,
    "top_k": _arguments.count,
    "top_p": _arguments.real,
    "min_p": _arguments.real,
    "repetition_penalty": _arguments.real,
    "seed": _arguments.count,
    "stop_tokens": _tokens,
}


def _stream(generation: _core.Generation) -> Generator[tuple[int, int], None, None]:
    try:
        while item := generation.next():
            yield item
    finally:
        # A traceback would keep it, and with it the model's cache.
        del generation


class LanguageModel:
    """A decoder on a device, from token ids to token ids. Any thread may use it.

    `source` is a Hugging Face or ONNX Runtime GenAI folder, a decoder's .onnx file, or a Hub name
    ("ORG/NAME[@REVISION][:PATH]"). `weights` quantises them while they load. `context` is how many
    tokens a sequence may have, by default 4,096, and `chunk` how many of a prompt run at once.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        weights: Literal["int8", "int4"] | None = None,
        context: int | None = None,
        *,
        device: Device | None = None,
        chunk: int = 512,
    ) -> None:
        if not isinstance(device, Device | None):
            raise ArgumentTypeError(f"device must be a wgk.Device, not {device!r:.80}")
        if weights not in _WEIGHTS:
            raise Error(f'weights must be "int8", "int4" or None, not {weights!r:.80}')
        context = None if context is None else _arguments.count("context", context)
        chunk = _arguments.count("chunk", chunk)
        name = _arguments.path("the model's path", source)
        with progress_bars() as progress:
            is_name = isinstance(source, str)
            self._path = _core.fetch_language_model(name, progress) if is_name else Path(name)
            self._device = device or default_device()
            self._native = _core.LanguageModel(
                self._device._native,
                self._path,
                _WEIGHTS.index(weights),
                context,
                chunk,
                functools.partial(progress, "loading"),
            )

    @property
    def device(self) -> Device:
        return self._device

    @property
    def path(self) -> Path:
        """The local folder or file."""
        return self._path

    @property
    def context(self) -> int:
        return self._native.context()

    @property
    def vocabulary(self) -> int:
        return self._native.vocabulary()

    @property
    def defaults(self) -> dict[str, Any]:
        """What `generate` takes for an option that is left out."""
        options = self._native.defaults()
        return {name: getattr(options, name) for name in _CHECKS}

    def logits(self, tokens: Tokens) -> NDArray[np.float32]:
        """[len(tokens), vocabulary], from an empty cache."""
        return self._native.logits(_tokens("tokens", tokens))

    def generate(self, prompt: Tokens, **options: Any) -> Generator[int, None, None]:
        """The tokens of a reply as they are made, with its stop token. Leave the loop to stop.

        The options are `max_tokens`, `temperature`, `top_k`, `top_p`, `min_p`,
        `repetition_penalty`, `seed` and `stop_tokens`. Once the context is full, it raises
        `limit_exceeded`.
        """
        return (token for _, token in self.generate_batch([prompt], **options))

    def generate_batch(
        self, prompts: Iterable[Tokens], **options: Any
    ) -> Generator[tuple[int, int], None, None]:
        """As `generate`, for several prompts at once. It yields the prompt's index and a token."""
        native = _core.GenerateOptions()
        for name, value in options.items():
            if name not in _CHECKS:
                raise ArgumentTypeError(f"{name} is no option; they are {', '.join(_CHECKS)}")
            if value is not None:
                setattr(native, name, _CHECKS[name](name, value))
        if not np.iterable(prompts):
            raise ArgumentTypeError(f"prompts must be a list of prompts, not {prompts!r:.80}")
        rows = [_tokens("a prompt", prompt) for prompt in prompts]
        return _stream(self._native.generate_batch(rows, native))

    def __repr__(self) -> str:
        return f"<wgk.LanguageModel {self._path}, context {self.context}>"
