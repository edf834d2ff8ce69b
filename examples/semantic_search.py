"""Finds the sentences nearest in meaning to a question. Needs `pip install ".[chat]"`."""

import sys

from tokenizers import Tokenizer

import wgk

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "The cat slept on the windowsill all afternoon.",
    "Interest rates rose for the third month in a row.",
    "Knead the dough for ten minutes, then let it rise.",
    "The probe entered orbit around Jupiter.",
    "Preheat the oven before the loaf goes in.",
]

model = wgk.Model(f"{REPOSITORY}:onnx/model.onnx")
tokenizer = Tokenizer.from_file(str(wgk.fetch(f"{REPOSITORY}:tokenizer.json")))
tokenizer.enable_padding()


def embed(texts: list[str]) -> wgk.Tensor:
    """A unit vector for each text: the mean over its tokens, without the padding."""
    batch = tokenizer.encode_batch(texts)
    mask = wgk.upload([text.attention_mask for text in batch])
    inputs = {
        "input_ids": [text.ids for text in batch],
        "token_type_ids": [text.type_ids for text in batch],
    }
    tokens = model.run({**inputs, "attention_mask": mask})["last_hidden_state"]
    weights = mask.astype("float32")[..., None]
    mean = wgk.reduce_sum(tokens * weights, 1) / wgk.reduce_sum(weights, 1)
    return (mean / wgk.reduce_l2(mean, -1))[:, 0]


question = " ".join(sys.argv[1:]) or "How do I bake bread?"
scores, best = wgk.top_k(embed(SENTENCES) @ embed([question])[0], 2)
for score, index in zip(scores.numpy(), best.numpy(), strict=True):  # All else stayed on the GPU.
    print(f"{score:.2f}  {SENTENCES[index]}")
