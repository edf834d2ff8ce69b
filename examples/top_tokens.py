"""Picks the two likeliest tokens from each row of logits."""

import numpy as np

import wgk

logits = np.array([[1, 3, 2, 0], [5, 1, 1, 4]], np.float32)
probabilities, tokens = wgk.top_k(wgk.softmax(logits), 2)  # Both stay on the GPU.
print(tokens.numpy(), probabilities.numpy(), sep="\n")
assert tokens.numpy().tolist() == [[1, 2], [0, 3]]
