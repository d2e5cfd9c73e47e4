"""SimCLR for photographs, as a set of ingredients that can be taken out one at a time."""

from dataclasses import dataclass, replace
from typing import Any

import contrastlab as cl


@dataclass(frozen=True)
class Recipe:
    """The defaults are the plain recipe. No choice was made on the test split."""

    widths: tuple[int, ...] = (32, 64, 128, 256)
    strides: tuple[int, ...] = (2, 2, 2, 1)
    whitening: bool = False
    muon: bool = False
    view_size: int | None = None
    head_width: int | None = None
    crop: float = 0.25
    grey: float = 0.2
    temperature: float = 0.2
    lr: float | None = None
    weight_decay: float = 0.1  # this and the batch size are for Muon
    batch_size: int = 256
    mixed_precision: bool | None = None

    def build(self, split: cl.ImageSplit, seed: int = 0) -> cl.SimCLR:
        shape: dict[str, Any] = {"widths": self.widths, "strides": self.strides, "seed": seed}
        encoder = cl.WhitenedCNN(split, **shape) if self.whitening else cl.SmallCNN(**shape)
        head = None
        if self.head_width:
            head = cl.projection_head(encoder.dim, 128, hidden=self.head_width, seed=seed)
        augment = cl.Augment(crop=self.crop, grey=self.grey, hue=0.1, size=self.view_size)
        return cl.SimCLR(
            encoder, temperature=self.temperature, augment=augment, head=head, seed=seed
        )

    def train(self, method: cl.SimCLR, split: cl.ImageSplit, **options: Any) -> cl.History:
        if self.muon:
            options |= {"weight_decay": self.weight_decay, "batch_size": self.batch_size}
            options["optimizer"] = "muon"
        options.setdefault("progress", False)
        return cl.train(method, split, lr=self.lr, mixed_precision=self.mixed_precision, **options)


PLAIN = Recipe()
FAST = Recipe(whitening=True, muon=True, view_size=24, head_width=512)
FAST_AND_WIDE = replace(FAST, widths=(32, 96, 192, 384))  # pays once a run lasts minutes
LONG = replace(
    FAST,
    widths=(48, 96, 192, 192, 384, 384),
    strides=(2, 1, 2, 1, 2, 1),
    head_width=1024,
    crop=0.2,
    grey=0.1,
    temperature=0.25,
    lr=0.05,
    mixed_precision=True,
)
LONG_BUT_NARROW = replace(LONG, widths=(32, 64, 128, 128, 256), strides=(2, 1, 2, 1, 2))
# A GPU takes a large batch in the time that Python needs to hand it a small one.
LONG_ON_A_GPU = replace(LONG, batch_size=2048, temperature=0.4)
RACE = replace(
    LONG,
    widths=(48, 128, 128, 256, 256, 256, 512, 512, 512),
    strides=(1, 2, 1, 2, 1, 1, 2, 1, 1),
    view_size=None,
    temperature=0.5,
    batch_size=1024,
)
ABLATION = {
    "the fast recipe": FAST,
    "without Muon": replace(FAST, muon=False),
    "without whitening": replace(FAST, whitening=False),
    "without small views": replace(FAST, view_size=None),
    "without the wide head": replace(FAST, head_width=None),
    "the plain recipe": PLAIN,
}
