"""Tiny networks with seeded weights, chosen for the variety of what their exports hold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import timm
import torch
import torchvision
import transformers as hf
from torch import nn
from torch.nn import functional as F

WORDS = 50
BERT = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}
HIDDEN = ("last_hidden_state",)


def draw(name, shape):
    random = np.random.default_rng(shape)
    if name == "attention_mask":
        return np.int64(np.arange(shape[1]) < shape[1] - 2 * np.arange(shape[0])[:, None])
    return random.integers(3, WORDS, shape) if "ids" in name else random.standard_normal(shape, "f")


class Architecture(NamedTuple):
    build: Callable[[], nn.Module]
    shapes: dict  # Of each input: one to export with, then another. The axes that differ are free.
    outputs: tuple = ("y",)

    def inputs(self, index):
        return {name: draw(name, shapes[index]) for name, shapes in self.shapes.items()}

    def free_axes(self):
        return {
            name: {axis: f"{name}_{axis}" for axis in np.flatnonzero(np.subtract(*pair)).tolist()}
            for name, pair in self.shapes.items()
        }

    @torch.no_grad()
    def module(self):
        """The libraries' own initial weights leave whole branches at or near zero."""
        torch.manual_seed(0)
        module = self.build().eval()
        for name, weight in module.state_dict().items():
            if name.endswith("running_var"):
                weight.uniform_(0.5, 1.5)
            elif weight.is_floating_point() and weight.ndim > 1:
                weight.normal_(0, weight[0].numel() ** -0.5)
            elif weight.is_floating_point():
                weight += 0.2 * torch.randn_like(weight)
        return module


class UNet(nn.Module):
    def __init__(self):
        super().__init__()

        def block(before, after, **options):
            convolution = nn.Conv2d(before, after, 3, padding=1, **options)
            return nn.Sequential(convolution, nn.GroupNorm(4, after), nn.SiLU())

        self.top = block(3, 8, padding_mode="reflect")
        self.middle, self.bottom = block(8, 16), block(16, 16, stride=2)
        self.up, self.joined = nn.ConvTranspose2d(16, 8, 4, 2, 1), block(24, 8)
        self.last = nn.Sequential(
            nn.Conv2d(16, 8, 3, padding=1),
            nn.InstanceNorm2d(8, affine=True),
            nn.PReLU(8),
            nn.Conv2d(8, 12, 3, padding=1, padding_mode="circular"),
            nn.PixelShuffle(2),
        )

    def forward(self, x):
        top = self.top(x)
        middle = self.middle(F.max_pool2d(top, 2))
        y = self.joined(torch.cat([self.up(self.bottom(middle)), middle], 1))
        y = F.interpolate(y, top.shape[2:], mode="bilinear", align_corners=True)
        return self.last(torch.cat([y, top], 1))


class Video(nn.Sequential):
    def __init__(self):
        super().__init__(
            nn.Conv3d(3, 8, (1, 5, 5), (1, 2, 2), (0, 2, 2)),
            nn.BatchNorm3d(8),
            nn.ReLU(),
            nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)),
            nn.Conv3d(8, 8, 3, padding=(2, 1, 1), dilation=(2, 1, 1), groups=8),
            nn.Mish(),
            nn.AvgPool3d(2, ceil_mode=True),
            nn.ConvTranspose3d(8, 4, 3, 2, 1, output_padding=1),
            nn.Upsample(scale_factor=1.5, mode="trilinear"),
            nn.LogSoftmax(1),
        )

    def forward(self, x):
        return super().forward(x)


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.tags = nn.Embedding(WORDS, 12), nn.Linear(10, 5)
        self.lstm = nn.LSTM(12, 8, 2, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(16, 10, batch_first=True)

    def forward(self, ids):
        return self.tags(self.gru(self.lstm(self.words(ids))[0])[0]).log_softmax(-1)


class Detector(nn.Module):
    """YOLO's blocks and decoding of boxes, then suppression and a crop of each box that is left."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.PixelUnshuffle(2), nn.Conv2d(12, 16, 3, 2, 1), nn.SiLU())
        self.side, self.head = nn.Conv2d(8, 8, 3, padding=1), nn.Conv2d(24, 4 * 4 + 3, 1)

    def forward(self, x):
        kept, changed = self.stem(x).chunk(2, 1)
        y = torch.cat([kept, changed + self.side(changed), F.max_pool2d(changed, 5, 1, 2)], 1)
        sides, classes = self.head(y).flatten(2).split([16, 3], 1)
        sides = (sides.unflatten(1, (4, 4)).softmax(2) * torch.arange(4.0)[:, None]).sum(2)
        rows, columns = torch.meshgrid(*map(torch.arange, y.shape[2:]), indexing="ij")
        centres = torch.stack([columns, rows]).flatten(1) + 0.5
        boxes = torch.cat([centres - sides[:, :2], centres + sides[:, 2:]], 1)[0].T
        scores, labels = classes[0].sigmoid().max(0)
        likely = scores > scores.mean()
        boxes, scores, labels = boxes[likely], scores[likely], labels[likely]
        best = torchvision.ops.nms(boxes, scores, 0.4)
        rois = F.pad(boxes[best], (1, 0))
        crops = torchvision.ops.roi_align(y, rois, 2, sampling_ratio=2, aligned=True)
        return {"boxes": boxes[best], "labels": labels[best], "crops": crops}


class Flow(nn.Module):
    """RAFT's correlation, lookup and convex upsampling."""

    def __init__(self):
        super().__init__()
        self.features, self.update = nn.Conv2d(3, 8, 3, 2, 1), nn.Conv2d(17, 2 + 9 * 4, 3, 1, 1)

    def forward(self, x):
        first, second = (F.normalize(self.features(frame)) for frame in (x, x.flip(3)))
        batch, _, height, width = first.shape
        match = torch.einsum("bchw,bcij->bhwij", first, second).flatten(3).amax(3)[:, None]
        y = self.update(torch.cat([first, second, match], 1))
        flow, mask = y[:, :2].tanh(), y[:, 2:].reshape(batch, 1, 9, 4, height, width).softmax(2)
        axes = [torch.arange(length) / (length - 1) * 2 - 1 for length in (width, height)]
        grid = torch.stack(torch.meshgrid(*axes, indexing="xy"), -1) + flow.permute(0, 2, 3, 1) / 4
        near = F.unfold(flow, 3, padding=1).reshape(batch, 2, 9, 1, height, width)
        return {
            "flow": F.pixel_shuffle((mask * near).sum(2).flatten(1, 2), 2),
            "warped": F.grid_sample(second, grid, align_corners=True),
        }


class Experts(nn.Module):
    """Mixtral's routing, in which each expert takes the tokens that chose it."""

    def __init__(self):
        super().__init__()
        self.norm, self.gate = nn.LayerNorm(16), nn.Linear(16, 4)
        self.experts = nn.ModuleList(nn.Sequential(nn.Linear(16, 32), nn.GLU()) for _ in range(4))

    def forward(self, x):
        rows = self.norm(x).flatten(0, 1)
        weights, chosen = self.gate(rows).softmax(-1).topk(2)
        weights = weights / weights.sum(-1, keepdim=True)
        y = torch.zeros_like(rows)
        for expert, mask in zip(self.experts, F.one_hot(chosen, 4).permute(2, 1, 0), strict=True):
            rank, token = torch.where(mask)
            share = expert(rows[token]) * weights[token, rank, None]
            y = y.scatter_add(0, token[:, None].expand_as(share), share)
        return x + y.view_as(x)


def library(name, shapes, outputs=HIDDEN, **settings):
    def build():
        model = getattr(hf, name)
        return model(model.config_class(**settings))

    return Architecture(build, shapes, outputs)


def mobilenet():
    """With TensorFlow's padding, which depends on the image's size."""
    blocks = [["ds_r1_k3_s2_e1_c8_se0.25_nre"], ["ir_r2_k5_s1_e3_c16_se0.25"]]
    blocks = timm.models.mobilenetv3.decode_arch_def(blocks)
    options = {"num_classes": 7, "num_features": 32, "pad_type": "same", "act_layer": nn.Hardswish}
    return timm.models.MobileNetV3(blocks, **options)


IMAGES = [(2, 3, 32, 48), (1, 3, 40, 24)]
SQUARES = [(2, 3, 32, 32), (3, 3, 32, 32)]
TEXT = {"input_ids": [(2, 9), (3, 14)], "attention_mask": [(2, 9), (3, 14)]}
DECODER = {"vocab_size": WORDS, "use_cache": False}
ARCHITECTURES = {
    "clip": library(
        "CLIPModel",
        TEXT | {"pixel_values": SQUARES},
        ("logits_per_image", "text_embeds"),
        text_config=BERT | {"vocab_size": WORDS, "bos_token_id": 0, "eos_token_id": 2},
        vision_config=BERT | {"image_size": 32, "patch_size": 8},
        projection_dim=16,
    ),
    "deberta": library(
        "DebertaV2Model",
        TEXT,
        vocab_size=WORDS,
        relative_attention=True,
        position_buckets=8,
        max_position_embeddings=32,
        pos_att_type=["p2c", "c2p"],
        norm_rel_ebd="layer_norm",
        conv_kernel_size=3,
        **BERT,
    ),
    "detector": Architecture(Detector, {"x": IMAGES}, ("boxes", "labels", "crops")),
    "dinov2": library(
        "Dinov2Model",
        {"pixel_values": IMAGES},
        image_size=24,
        patch_size=8,
        use_swiglu_ffn=True,
        **BERT,
    ),
    "experts": Architecture(Experts, {"x": [(2, 9, 16), (1, 2, 16)]}),
    "flow": Architecture(Flow, {"x": [(2, 3, 12, 16), (1, 3, 14, 10)]}, ("flow", "warped")),
    "mamba": library(
        "MambaModel",
        {"input_ids": [(2, 5), (3, 5)]},
        hidden_size=16,
        num_hidden_layers=1,
        **DECODER,
    ),
    "mobilenet": Architecture(mobilenet, {"x": [(2, 3, 32, 48), (1, 3, 37, 25)]}),
    "segformer": library(
        "SegformerForSemanticSegmentation",
        {"pixel_values": IMAGES},
        ("logits",),
        num_encoder_blocks=2,
        depths=[1, 1],
        hidden_sizes=[8, 16],
        sr_ratios=[2, 1],
        decoder_hidden_size=16,
    ),
    "swin": library(
        "SwinModel",
        {"pixel_values": SQUARES},
        image_size=32,
        embed_dim=16,
        depths=[2, 1],
        num_heads=[2, 4],
        window_size=3,
        attn_implementation="eager",
    ),
    "tagger": Architecture(Tagger, {"ids": [(2, 9), (3, 14)]}),
    "unet": Architecture(UNet, {"x": IMAGES}),
    "video": Architecture(Video, {"x": [(2, 3, 6, 16, 20), (1, 3, 5, 21, 18)]}),
    "wav2vec2": library(
        "Wav2Vec2Model",
        {"input_values": [(2, 400), (1, 333)]},
        conv_dim=[16, 16],
        conv_stride=[5, 2],
        conv_kernel=[10, 3],
        num_conv_pos_embeddings=8,
        num_conv_pos_embedding_groups=2,
        **BERT,
    ),
}
