"""ViT-B/16. What `transformers` exports for it varies by version, and may not suit a peer."""

import torch
from torch import nn

WIDTH, HEADS, LAYERS, PATCH, TOKENS = 768, 12, 12, 16, 197


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normal, depth = self.norm(x), WIDTH // HEADS
        q, k, v = (
            project(normal).view(-1, TOKENS, HEADS, depth).transpose(1, 2)
            for project in (self.q, self.k, self.v)
        )
        if torch.onnx.is_in_onnx_export():
            mixed = (q @ k.transpose(2, 3) * depth**-0.5).softmax(-1) @ v
        else:
            mixed = nn.functional.scaled_dot_product_attention(q, k, v)
        x = x + self.out(mixed.transpose(1, 2).reshape(-1, TOKENS, WIDTH))
        return x + self.mlp(x)


class Vit(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        # The first also stands for the class token.
        self.positions = nn.Parameter(torch.randn(TOKENS, WIDTH))
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        self.head = nn.Linear(WIDTH, 1000)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        tokens = self.patches(x).flatten(2).transpose(1, 2)
        tokens = torch.cat([tokens[:, :1] * 0, tokens], 1) + self.positions
        return self.head(self.layers(tokens)[:, 0])
