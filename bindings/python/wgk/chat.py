"""A conversation with a language model. End it with Ctrl-D; Ctrl-C stops a reply."""

import argparse
import contextlib
import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _core
from ._error import Error, ErrorCode
from ._hub import fetch, progress_bars
from ._language_model import LanguageModel
from ._runtime import Device

try:
    from ._chat_format import ChatFormat, Message, read_json
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"{error}: wgk.chat needs the extra `chat`, as in pip install '.[chat]'"
    ) from None

_USUAL_CONTEXT = 4096
_SAMPLING = {
    "max_tokens": int,
    "temperature": float,
    "top_k": int,
    "top_p": float,
    "min_p": float,
    "repetition_penalty": float,
    "seed": int,
}


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class _Conversation:
    def __init__(
        self, model: LanguageModel, form: ChatFormat, system: str | None, options: dict[str, Any]
    ) -> None:
        self._model = model
        self._form = form
        self._opening = [{"role": "system", "content": system}] if system else []
        self._turns: list[Message] = []
        self._options = options | {"stop_tokens": model.defaults["stop_tokens"] + form.end_tokens}

    def _prompt(self, question: Message) -> list[int]:
        return self._form.encode([*self._opening, *self._turns, question])

    def _make_room(self, question: Message, taken: int) -> None:
        """Frees a quarter of the context, so that the next turn need not drop more."""
        count = len(self._turns)
        while self._turns and len(self._prompt(question)) + taken > self._model.context * 3 // 4:
            del self._turns[:2]
        dropped = (count - len(self._turns)) // 2
        turns = "turn" if dropped == 1 else f"{dropped} turns"
        _say(f"[The context is full: dropped the oldest {turns}.]")

    def _tokens(self, question: Message) -> Iterator[int]:
        reply: list[int] = []
        while True:
            most = self._options["max_tokens"]
            options = self._options | {"max_tokens": most and most - len(reply)}
            try:
                for token in self._model.generate(self._prompt(question) + reply, **options):
                    reply.append(token)
                    yield token
                return
            except Error as error:
                if error.code != ErrorCode.LIMIT_EXCEEDED:
                    raise
            if not self._turns:
                _say("\n[The reply has filled the context. --context makes that longer.]")
                return
            self._make_room(question, len(reply))

    def answer(self, text: str) -> bool:
        """Prints a reply, and returns whether the message could be taken."""
        question = {"role": "user", "content": text}
        length = len(self._form.encode([*self._opening, question]))
        if length >= self._model.context:
            _say(f"[That takes {length} tokens, and the context has {self._model.context}.]")
            return False
        decode, reply, times = self._form.decoder(), "", []
        with contextlib.suppress(KeyboardInterrupt):
            for token in self._tokens(question):
                times.append(time.perf_counter())
                reply += (piece := decode(token))
                # A terminal would obey these.
                print(re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", "", piece), end="", flush=True)
        print(flush=True)
        rate = (
            f", {(len(times) - 1) / (times[-1] - times[0]):.1f} tokens a second"
            if times[1:]
            else ""
        )
        _say(f"[{len(times)} tokens{rate}]")
        self._turns += [question, {"role": "assistant", "content": reply}]
        return True


def _open(given: argparse.Namespace) -> _Conversation:
    with progress_bars() as progress:
        path = _core.fetch_language_model(given.model, progress)
    folder = path.absolute() if path.is_dir() else path.absolute().parent
    folder = folder.parent if folder.name == "onnx" else folder

    def file_named(name: str) -> Path:
        if path == Path(given.model):
            return folder / name
        # The rest of the path is the commit, and a folder in it.
        commit, *inner = folder.parts[-folder.parts[::-1].index("snapshots") :]
        return fetch(f"{re.split('[@:]', given.model)[0]}@{commit}:{Path(*inner, name)}")

    context = given.context
    if context is None and (folder / "config.json").exists():
        # Past the length that it was trained on, a model talks nonsense.
        trained = read_json(folder / "config.json").get("max_position_embeddings")
        context = trained if isinstance(trained, int) and trained < _USUAL_CONTEXT else None
    device = Device(
        given.adapter,
        default_limits=given.default_limits,
        limits=dict(given.limit),
        without=given.without,
    )
    model = LanguageModel(path, given.weights, context, device=device)
    return _Conversation(
        model,
        ChatFormat(file_named),
        given.system,
        {name: getattr(given, name) for name in _SAMPLING},
    )


def _messages() -> Iterator[str]:
    if not sys.stdin.isatty():
        with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as lines:
            yield from (line.rstrip("\n") for line in lines)
        return
    with contextlib.suppress(ModuleNotFoundError):
        import readline  # noqa: F401  It gives input() line editing.
    with contextlib.suppress(EOFError):
        while True:
            yield input("> ")
    print()


def _parser() -> argparse.ArgumentParser:
    def limit(word: str) -> tuple[str, int]:
        name, value = word.split("=")
        return name, int(value)

    parser = argparse.ArgumentParser("python -m wgk.chat", description=__doc__)
    parser.add_argument("model", help="a folder, a decoder's .onnx file, or ORG/NAME on the Hub")
    parser.add_argument(
        "prompt", nargs="?", help="answer this and end; else each line is a message"
    )
    parser.add_argument("--system", help="the system message")
    parser.add_argument("--weights", choices=["int8", "int4"], help="quantise while loading")
    parser.add_argument("--context", type=int, help="how many tokens the model remembers")
    for name, kind in _SAMPLING.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar="N")
    parser.add_argument("--adapter", default="", help="part of the name of the adapter to use")
    parser.add_argument("--default-limits", action="store_true")
    parser.add_argument("--limit", type=limit, action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument(
        "--without",
        type=lambda word: word.split(","),
        action="extend",
        default=[],
        metavar="FEATURES",
    )
    return parser


def _main() -> int:
    given = _parser().parse_intermixed_args()
    try:
        conversation = _open(given)
        messages = filter(str.strip, _messages()) if given.prompt is None else [given.prompt]
        # Bytes that are not UTF-8 arrive as surrogates, which this refuses.
        answered = [conversation.answer(text.encode().decode()) for text in messages]
        return 0 if all(answered) else 1
    except BrokenPipeError:
        # Python would fail again as it flushes at its exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except (Error, OSError, UnicodeError) as error:
        _say(f"wgk: {error}")
    return 1


if __name__ == "__main__":
    sys.exit(_main())
