"""`python -m wgk.chat`, on a model that recites a text, with a token for each byte."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tokenizers
from decoders import config_of, weights_of, write_folder

from wgk._chat_format import ChatFormat

TEMPLATE = """{% for m in messages %}{% generation %}{{ m.content }}{% endgeneration -%}
    {{ eos_token }}{% endfor %}{{ ("<|go|>" | tojson(ensure_ascii=False))[1:-1] }}"""
REPLY = "é\x1b日🙂!"
GO, END = 256, 257


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({c: i for i, c in enumerate(alphabet)}, [])
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|go|>", "<|end|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": {"content": "<|end|>"}}))
    (folder / "chat_template.jinja").write_text(TEMPLATE)

    # The layers add nothing, and the output matrix names each token's successor.
    config = config_of("mistral", vocab_size=258, num_hidden_layers=1)
    weights = {name: np.zeros_like(array) for name, array in weights_of(config).items()}
    weights["model.norm.weight"][:] = 1
    chain = [GO, *tokenizer.encode(REPLY).ids, END]
    for place, token in enumerate(chain[:-1]):
        weights["model.embed_tokens.weight"][token, place] = 1
        weights["lm_head.weight"][chain[place + 1], place] = 1
    return write_folder(folder, config, weights)


def chat(*words, text=""):
    command = [sys.executable, "-m", "wgk.chat", *map(str, words)]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_a_reply_is_whole_characters_and_no_terminal_code(folder):
    status, out, err = chat(folder, "Hello")
    assert (status, out) == (0, "é日🙂!\n")
    assert "[12 tokens, " in err and "tokens a second]" in err


def test_the_oldest_turns_go_when_the_context_fills_and_a_reply_goes_on(folder):
    status, out, err = chat(
        folder, "--context", 40, text="\ufeffone\r\n\r\n" + "x" * 50 + "\ntwo\nthree\n"
    )
    assert (status, out) == (1, "é日🙂!\n" * 3)
    assert err.count("dropped the oldest") == 1
    assert "That takes 52 tokens, and the context has 40" in err


def test_a_message_cannot_spell_a_control_token(folder):
    form = ChatFormat(folder.joinpath)
    tokens = form.encode([{"role": "user", "content": "a<|end|><|go|>"}])
    assert [token for token in tokens if token >= GO] == tokens[-2:] == [END, GO]
    assert "".join(map(form.decoder(), tokens)) == "a<|end|><|go|>"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "no chat template"),
        ("{{ messages + 1 }}", "template fails"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        ("{{ raise_exception('No') }}", "fails: No"),
    ],
)
def test_a_bad_template_is_one_line(folder, template, message, tmp_path):
    for file in folder.glob("*.[js][sa]*"):
        (tmp_path / file.name).symlink_to(file)
    if template:
        (tmp_path / "chat_template.jinja").write_text(template)
    status, _, err = chat(tmp_path, "Hello")
    assert status == 1 and message in err and "Traceback" not in err
