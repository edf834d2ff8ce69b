"""Replies: the cache, batches, stopping, and the sampler's distribution."""

import itertools
import threading

import numpy as np
import pytest
from decoders import config_of, reference_logits, weights_of, write_folder
from devices import device

import wgk

CONFIG = config_of("mistral", sliding_window=20)
WEIGHTS = weights_of(CONFIG)
PROMPTS = [[5, 9, 2, 40, 40, 1, 66, 3, 8], [7], [3, 1, 4, 1, 5]]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_folder(tmp_path_factory.mktemp("model"), CONFIG, WEIGHTS)
    return wgk.LanguageModel(folder, context=48, device=device(), chunk=4)


def penalised(tokens, penalty):
    logits = reference_logits(CONFIG, WEIGHTS, tokens)[-1]
    seen = list(set(tokens))
    logits[seen] *= np.where(logits[seen] < 0, penalty, 1 / penalty)
    return logits


def greedy(prompt, count, penalty=1):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(penalised(tokens, penalty).argmax()))
    return tokens[len(prompt) :]


def by_row(pairs, rows):
    pairs = list(pairs)
    return [[token for row, token in pairs if row == wanted] for wanted in range(rows)]


@pytest.mark.parametrize("penalty", [1, 3])
def test_a_batch_and_its_rows_alone_follow_the_logits(model, penalty):
    wanted = [greedy(prompt, 30, penalty) for prompt in PROMPTS]
    options = {"max_tokens": 30, "repetition_penalty": penalty}
    assert [list(model.generate(prompt, **options)) for prompt in PROMPTS] == wanted
    assert by_row(model.generate_batch(PROMPTS, **options), 3) == wanted
    assert by_row(model.generate_batch(PROMPTS[1:], **options), 2) == wanted[1:]


def test_any_shared_prefix_gives_the_same_reply(model):
    random = np.random.default_rng(0)
    history = PROMPTS[0]
    for _ in range(12):
        prompt = (
            history[: random.integers(1, 30)] + random.integers(0, 67, random.integers(3)).tolist()
        )
        count = int(random.integers(1, 8))
        reply = list(itertools.islice(model.generate(prompt), count))
        assert reply == greedy(prompt, count)
        history = prompt + reply


def test_unfinished_generations_and_threads_keep_apart(model):
    wanted = [greedy(prompt, 12) for prompt in PROMPTS]
    streams = [model.generate(prompt, max_tokens=12) for prompt in PROMPTS]
    got = [(*tokens, model.logits([1, 2]))[:-1] for tokens in zip(*streams, strict=True)]
    assert np.transpose(got).tolist() == wanted

    replies = [None] * 3

    def reply(row):
        replies[row] = list(model.generate(PROMPTS[row], max_tokens=12))

    threads = [threading.Thread(target=reply, args=[row]) for row in range(3)]
    for act in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            act(thread)
    assert replies == wanted


def test_stop_tokens_and_sampling_come_from_generation_config(tmp_path):
    replies = [greedy(prompt, 20) for prompt in PROMPTS]
    stops = [reply[2 + 3 * row] for row, reply in enumerate(replies)]
    settings = {
        "eos_token_id": stops,
        "do_sample": True,
        "temperature": 0.5,
        "top_k": 1,
        "min_p": 0.25,
    }
    model = wgk.LanguageModel(write_folder(tmp_path, CONFIG, WEIGHTS, **settings), device=device())
    assert model.context == 4096
    assert [model.defaults[name] for name in ("temperature", "top_p", "min_p")] == [0.5, 1, 0.25]
    ends = [next(i for i, token in enumerate(reply) if token in stops) for reply in replies]
    wanted = [reply[: end + 1] for reply, end in zip(replies, ends, strict=True)]
    assert by_row(model.generate_batch(PROMPTS), 3) == wanted
    assert list(model.generate(PROMPTS[0], stop_tokens=[], max_tokens=20)) == replies[0]
    assert list(model.generate(PROMPTS[0], max_tokens=0)) == list(model.generate_batch([])) == []


def test_a_full_context_ends_a_reply_with_an_error_after_the_others(model):
    pairs = []
    with pytest.raises(wgk.Error, match="context of 48 tokens is full") as caught:
        pairs.extend(model.generate_batch([[1] * 45, [7]], max_tokens=9))
    assert caught.value.code == wgk.ErrorCode.LIMIT_EXCEEDED
    assert by_row(pairs, 2) == [greedy([1] * 45, 3), greedy([7], 9)]
    assert list(model.generate([1] * 45, max_tokens=3)) == greedy([1] * 45, 3)


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([67], {}, "token 67 is outside the vocabulary of 67"),
        ([-1], {}, "token -1"),
        ([2**64], {}, "outside the vocabulary"),
        ([], {}, "at least one token"),
        ([1] * 48, {}, "context of 48 tokens is too short"),
        ("Hello", {}, "list of token ids"),
        ([1.5], {}, "integers"),
        ([1], {"temperature": float("nan")}, "temperature is nan"),
        ([1], {"top_p": 1.5}, "top_p is 1.5"),
        ([1], {"repetition_penalty": 0}, "repetition_penalty is 0"),
        ([1], {"max_new_tokens": 3}, "no option; they are max_tokens"),
    ],
)
def test_a_bad_request_is_refused_at_once_and_spoils_nothing(model, prompt, options, message):
    with pytest.raises(wgk.Error, match=message):
        model.generate(prompt, **options)
    assert list(model.generate([7], max_tokens=3)) == greedy([7], 3)


@pytest.mark.parametrize("temperature", [0, 1])
def test_logits_that_are_not_numbers_are_an_error(temperature, tmp_path):
    weights = {name: array.copy() for name, array in WEIGHTS.items()}
    weights["model.embed_tokens.weight"][9, 0] = np.nan
    model = wgk.LanguageModel(write_folder(tmp_path, CONFIG, weights), device=device())
    with pytest.raises(wgk.Error, match="not finite"):
        list(model.generate([7, 9, 3], temperature=temperature))
    assert list(model.generate([7], max_tokens=2)) == greedy([7], 2)


def test_another_calls_failure_does_not_reach_the_cache(tmp_path):
    gpu = wgk.Device(quiet=True)
    # Its result has the size of one layer's keys, and goes to the device's pool.
    with pytest.raises(wgk.Error, match="out of range"):
        wgk.ops.Gather(gpu.zeros((1, 2 * 64 * 12)), [9]).numpy()
    model = wgk.LanguageModel(write_folder(tmp_path, CONFIG, WEIGHTS), context=64, device=gpu)
    assert list(model.generate([7], max_tokens=2)) == greedy([7], 2)


def test_a_seed_repeats_a_reply_whatever_the_cache_holds(model):
    def reply(**options):
        return list(model.generate(PROMPTS[0], temperature=2, max_tokens=20, **options))

    first = reply(seed=5)
    assert reply(seed=5) == first
    model.logits([1])
    assert reply(seed=5) == first
    assert len({tuple(tokens) for tokens in (first, reply(seed=6), reply(), reply())}) == 4


def distribution(tokens, temperature, top_k=67, top_p=1, min_p=0, repetition_penalty=1):
    weights = np.exp(penalised(tokens, repetition_penalty) / temperature)
    weights[np.argsort(-weights)[top_k:]] = 0
    above = (weights * (weights > weights[:, None])).sum(1) / weights.sum()
    weights *= (above < top_p) & (weights >= min_p * weights.max())
    return weights / weights.sum()


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 1},
        {"temperature": 0.7, "top_p": 0.5},
        {"temperature": 2, "top_k": 12, "top_p": 0.8, "repetition_penalty": 4},
        {"temperature": 1, "min_p": 0.3, "top_p": 0.9},
    ],
    ids=str,
)
def test_tokens_are_drawn_from_the_stated_distribution(model, options):
    """By Pearson's statistic, over both the first and the second token of many replies."""
    rows, rounds = 50, 20
    replies = [
        reply
        for seed in range(rounds)
        for reply in by_row(
            model.generate_batch([[7, 2]] * rows, max_tokens=2, seed=seed, **options), rows
        )
    ]
    first = distribution([7, 2], **options)
    second = {token: distribution([7, 2, token], **options) for token in np.flatnonzero(first)}
    assert all(first[a] > 0 and second[a][b] > 0 for a, b in replies)
    for place, wanted in enumerate([first * len(replies), sum(second[a] for a, _ in replies)]):
        counts = np.bincount([reply[place] for reply in replies], minlength=67)
        cells = wanted > 3
        freedom = cells.sum()
        assert ((counts - wanted)[cells] ** 2 / wanted[cells]).sum() < freedom + 5 * (
            2 * freedom
        ) ** 0.5
