"""Each route of the decoders' kernels on random data, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from decoders import assert_close
from devices import device

random = np.random.default_rng(0)
NONE = np.zeros(0, np.float32)


def noise(*shape, dtype=np.float32):
    return random.standard_normal(shape).astype(dtype)


def run(name, values, on="whole", **how):
    outputs = device(on).load(f"wgk.{name}").run(values, **how)
    return {port: tensor.numpy() for port, tensor in outputs.items()}


def unpacked(words, scales, bits, k):
    codes = words[..., None] >> np.arange(0, 32, bits) & 2**bits - 1
    blocks = (codes.reshape(*scales.shape, -1) - 2 ** (bits - 1)) * scales[..., None].astype(float)
    return blocks.reshape(len(words), -1)[:, :k]


def matrix(kind, n, k):
    """The ports of a matrix, and its weights."""
    if not isinstance(kind, int):
        w = noise(n, k, dtype=kind)
        return {"w": w, "scales": NONE, "zeros": NONE, "k": k}, w.astype(float)
    blocks = -(-k // 32)
    w, scales = random.integers(0, 2**32, (n, blocks * kind), np.uint32), noise(n, blocks)
    return {"w": w, "scales": scales, "zeros": NONE, "k": k, "bits": kind}, unpacked(
        w, scales, kind, k
    )


def linear(ports, a, **more):
    return {"a": a, "gain": NONE, "x0": NONE, "x1": NONE, **ports, **more}


@pytest.mark.parametrize(
    ("kind", "m", "k", "tunables"),
    [
        (4, 1, 1200, {"TEAM": 64, "WORDS": 4}),
        (8, 3, 1330, {"TEAM": 32, "WORDS": 1}),
        (2, 6, 192, {"WORDS": 4}),
        (ml_dtypes.bfloat16, 2, 576, {"TEAM": 16}),
        (np.float16, 1, 36, {"TEAM": 128}),
    ],
    ids=str,
)
def test_few_rows_are_normalised_and_gated(kind, m, k, tunables):
    (ports, w), a, gain = matrix(kind, 26, k), noise(m, k), noise(k)
    steps = [{"op": "Sub", "in": [0, 1], "type": "float32"}]
    values = linear(ports, a, gain=gain, epsilon=0.5, paired=True, steps=steps)
    sums = a / np.sqrt((a * a).mean(1, keepdims=True) + 0.5) * gain @ w.T
    assert_close(run("Linear", values, tunables=tunables)["y"], sums[:, ::2] - sums[:, 1::2], 1e-5)


@pytest.mark.parametrize("tile", [1, 2, 3])
@pytest.mark.parametrize(("kind", "rounds"), [(ml_dtypes.bfloat16, False), (4, True), (8, True)])
def test_tiles_add_an_operand(kind, rounds, tile):
    (ports, w), x0 = matrix(kind, 140, 156), noise(70, 140)
    # Each block then holds whole steps of its own size, so that rounding it loses nothing.
    steps = random.integers(-127, 128, (70, 5, 32))
    steps[..., 3] = 127
    a = (steps * noise(70, 5, 1)).reshape(70, -1)[:, :156]
    add = {
        "operands": [{"offset": 0, "strides": [140, 1]}],
        "steps": [{"op": "Add", "in": [0, 1], "type": "float32"}],
    }
    values = linear(ports, a.astype(np.float32), x0=x0, rounds_rows=rounds, **add)
    got = run("Linear", values, tunables={"TILE": tile}, variant="dots" if rounds else "tiles")
    assert_close(got["y"], a @ w.T + x0, 1e-5)


@pytest.mark.parametrize("kind", [np.float16, 4])
def test_the_parts_of_split_sums_add_up(kind):
    (ports, w), a = matrix(kind, 72, 288), noise(35, 288)
    got = run("Linear", linear(ports, a), tunables={"SPLITS": 3}, variant="split_tiles")
    assert_close(got["y"], a @ w.T, 1e-5)


@pytest.mark.parametrize("size", [1e-20, 1, 1e20])
@pytest.mark.parametrize("bits", [4, 8])
def test_quantising_is_no_worse_than_plain_rounding(bits, size):
    w = (random.standard_t(5, (40, 90)) * size).astype(np.float32)
    w[3] = 0
    scales = device().zeros((40, 3), ml_dtypes.bfloat16)
    got = run("Quantize", {"w": w, "bits": bits}, outputs={"scales": scales})
    blocks = np.pad(w, [(0, 0), (0, 6)]).reshape(-1, 32).astype(float)
    step = np.abs(blocks).max(1, keepdims=True) / (2 ** (bits - 1) - 1) + 1e-300
    plain = np.linalg.norm(np.rint(blocks / step) * step - blocks)
    error = np.linalg.norm(unpacked(got["codes"], got["scales"], bits, 90) - w)
    assert error < plain * (0.87 if bits == 4 else 1.03)


@pytest.mark.parametrize("on", ["whole", "weakest"])
@pytest.mark.parametrize(
    ("tokens", "depth", "window", "how"),
    [
        (1, 64, 0, {"variant": "step", "tunables": {"THREADS": 256}}),
        (1, 20, 150, {"variant": "split_step", "tunables": {"SPLITS": 7}}),
        (1, 256, 0, {"variant": "split_step", "tunables": {"SPLITS": 40, "THREADS": 256}}),
        (3, 8, 2, {"variant": "rows"}),
        (40, 36, 50, {"variant": "tiles"}),
    ],
    ids=str,
)
def test_attention_reads_no_stale_key(tokens, depth, window, how, on):
    positions, qkv = np.int32([0, 290]), noise(2, tokens, 8, depth)
    keys, values = noise(2, 2, 2, 340, depth, dtype=np.float16)
    for row, position in enumerate(positions):
        keys[row, :, position:] = values[row, :, position:] = np.nan
    given = {
        "qkv": qkv.reshape(2, tokens, -1),
        "keys": keys,
        "values": values,
        "positions": positions,
    }
    given |= {"angles": NONE, "gains": NONE, "bias": NONE, "scale": 0.25, "window": window}
    got = run("CachedAttention", given, on, **how)
    for row, position in enumerate(positions):
        end = position + tokens
        keys[row, :, position:end] = qkv[row, :, 4:6].transpose(1, 0, 2)
        values[row, :, position:end] = qkv[row, :, 6:].transpose(1, 0, 2)
        k, v = (x[row, :, :end].repeat(2, 0).astype(float) for x in (keys, values))
        ago = np.arange(position, end)[:, None] - np.arange(end)
        shares = (
            np.exp(np.einsum("thd,hkd->htk", qkv[row, :, :4], k) / 4)
            * (ago >= 0)
            * (ago < (window or end))
        )
        wanted = np.einsum("htk,hkd->thd", shares / shares.sum(2, keepdims=True), v)
        assert_close(got["y"][row], wanted.reshape(tokens, -1), 1e-5)
    np.testing.assert_array_equal([got["keys"], got["values"]], [keys, values])


@pytest.mark.parametrize("count", [5001, 8192])
def test_a_long_row_is_drawn_from_with_its_tail(count):
    """Eight likely tokens, and a tail that weighs as much as two of them."""
    rows, likely = 400, random.choice(count, 8, replace=False)
    logits = np.full((rows, count), np.log(2 / (count - 8)), np.float32)
    logits[:, likely] = 0
    state = np.arange(4 * rows, dtype=np.uint32).reshape(rows, 4)
    given = {"logits": logits, "ids": np.uint32([]), "random": state, "seen": np.zeros(0, bool)}
    given["positions"] = np.zeros(rows, np.int32)
    for top_p, share in [(1, 0.8), (0.75, 1)]:
        tokens = run("Draw", given | {"settings": np.float32([1, top_p, 0])})["tokens"]
        counts = (tokens == likely).sum(0)
        assert abs(counts.sum() - share * rows) <= 4 * (rows * share * (1 - share)) ** 0.5
        assert np.abs(counts - counts.mean()).max() < 4 * counts.mean() ** 0.5
