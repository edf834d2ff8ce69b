"""From a conversation to token ids and back, by a model's own tokenizer and chat template."""

import contextlib
import functools
import json
import re
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import jinja2.sandbox
import tokenizers

from ._error import Error, ErrorCode

Message = dict[str, str]


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise Error(f"{path} is no JSON object: {error}", ErrorCode.INVALID_FILE) from None


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


@contextlib.contextmanager
def _template_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Error(f"the model's chat template fails: {error}", ErrorCode.INVALID_FILE) from None


class ChatFormat:
    def __init__(self, file_named: Callable[[str], Path]) -> None:
        """`file_named` gives the local path of one of the model's files."""
        path = file_named("tokenizer.json")
        try:
            self._tokenizer = tokenizers.Tokenizer.from_str(path.read_text("utf-8-sig"))
        except Exception as error:  # The library raises no narrower type.
            raise Error(f"cannot read {path}: {error}", ErrorCode.INVALID_FILE) from None
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        settings = read_json(file_named("tokenizer_config.json"))
        self._names = {
            key: value["content"] if isinstance(value, dict) else value
            for key, value in settings.items()
            if key.endswith("_token") and isinstance(value, dict | str)
        }
        added = self._tokenizer.get_added_tokens_decoder().values()
        specials = sorted(
            (token.content for token in added if token.special), key=len, reverse=True
        )
        self._special = "|".join(map(re.escape, specials)) or "(?!)"

        text = settings.get("chat_template")
        if isinstance(text, list):
            text = {item["name"]: item["template"] for item in text}.get("default")
        if not text or path.with_name("chat_template.jinja").exists():
            try:
                text = file_named("chat_template.jinja").read_text("utf-8-sig")
            except (Error, OSError) as error:
                message = (
                    f"the model has no chat template, as an instruction-tuned one has ({error})"
                )
                raise Error(message, ErrorCode.UNSUPPORTED) from None
        # A template is a stranger's program.
        sandbox = jinja2.sandbox.ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        sandbox.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
        # transformers marks the model's own words with this tag, for training.
        text = re.sub(r"({%-?\s*)(end)?generation(\s*-?%})", r"\1\2with\3", text)
        with _template_faults():
            self._template = sandbox.from_string(
                text, {"raise_exception": _refuse, "strftime_now": time.strftime}
            )

    @property
    def end_tokens(self) -> list[int]:
        token = self._tokenizer.token_to_id(self._names.get("eos_token", ""))
        return [] if token is None else [token]

    def encode(self, messages: Sequence[Message]) -> list[int]:
        """The prompt for the next reply. A message that spells a control token stays text."""
        guard = uuid.uuid4().hex
        guarded = [
            message
            | {"content": re.sub(f"(?={self._special}).", rf"\g<0>{guard}", message["content"])}
            for message in messages
        ]
        with _template_faults():
            text = self._template.render(
                messages=guarded, add_generation_prompt=True, **self._names
            )
        tokens = []
        for index, piece in enumerate(
            re.split(f"({self._special})", text) if guard in text else [text]
        ):
            self._tokenizer.encode_special_tokens = guard in text and index % 2 == 0
            tokens += self._tokenizer.encode(piece.replace(guard, ""), add_special_tokens=False).ids
        return tokens

    def decoder(self) -> Callable[[int], str]:
        """Takes a reply's tokens in turn, and gives the whole characters that each completes."""
        stream = tokenizers.decoders.DecodeStream(skip_special_tokens=True)
        return lambda token: stream.step(self._tokenizer, token) or ""
