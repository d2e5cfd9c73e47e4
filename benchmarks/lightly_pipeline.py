"""SimCLR as lightly's examples write it: PIL transforms in a DataLoader, and its NTXentLoss.

It gets our network and fused optimiser, and the settings that lightly gives for CIFAR-10,
which leave out the costly blur.
"""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from lightly.loss import NTXentLoss
from lightly.transforms import SimCLRTransform
from PIL import Image
from timing import now
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

import contrastlab as cl
from contrastlab.core.runtime import pick_device
from contrastlab.training.precision import half_type, training_in

BATCH = 128
CORES = torch.get_num_threads()
# (workers, PyTorch's threads). Workers and threads share the cores, so both are worth varying.
SHARES = [(0, CORES)] + [
    (workers, threads)
    for workers in sorted({1, CORES // 2, CORES, os.cpu_count() or 1} - {0})
    for threads in sorted({1, CORES})
]


class Pictures(Dataset):
    """Pixels in memory, handed out as torchvision's CIFAR10 does it."""

    def __init__(self, split: cl.ImageSplit, transform: SimCLRTransform) -> None:
        self.pixels, self.transform = split.images.permute(0, 2, 3, 1).contiguous(), transform

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, row: int) -> list[Tensor]:
        return cast("list[Tensor]", self.transform(Image.fromarray(self.pixels[row].numpy())))


class Pipeline:
    """Trains ``method``'s encoder and head, with the strengths of its augmentation."""

    def __init__(self, method: cl.SimCLR, split: cl.ImageSplit, batch: int = BATCH) -> None:
        augment = method.augment
        assert isinstance(augment, cl.Augment)
        transform = SimCLRTransform(
            input_size=split.images.shape[-1],
            min_scale=augment.crop,
            random_gray_scale=augment.grey,
            cj_strength=0.5,
            gaussian_blur=0.0,
            normalize=None,  # the encoder does it
        )
        self.pictures, self.batch, self.device = Pictures(split, transform), batch, pick_device()
        self.network = method.projector.to(self.device).train()
        self.loss_fn = NTXentLoss(temperature=method.temperature)
        self.optimiser = torch.optim.AdamW(method.parameters(), method.learning_rate, fused=True)
        self.dtype = half_type(self.device)
        self.scaler = torch.GradScaler(self.device.type, enabled=self.dtype is torch.float16)

    @contextmanager
    def batches(self, workers: int, threads: int) -> Iterator[Iterator[list[Tensor]]]:
        """Pairs of views, epoch after epoch. The workers stop with the block."""
        options: dict[str, Any] = {"num_workers": workers, "persistent_workers": workers > 0}
        options["pin_memory"] = self.device.type == "cuda"
        loader = DataLoader(self.pictures, self.batch, shuffle=True, drop_last=True, **options)
        endless = (views for _ in itertools.count() for views in loader)
        torch.set_num_threads(threads)
        try:
            yield endless
        finally:
            endless.close()
            del loader
            torch.set_num_threads(CORES)

    def step(self, views: list[Tensor]) -> None:
        with training_in(self.dtype, self.network):
            z = self.network(torch.cat([v.to(self.device, non_blocking=True) for v in views]))
        self.optimiser.zero_grad()
        self.scaler.scale(self.loss_fn(*z.chunk(2))).backward()
        self.scaler.step(self.optimiser)
        self.scaler.update()

    def seconds_a_step(self, steps: int, workers: int, threads: int) -> float:
        """Starting and stopping the workers is left out, as a long run would not notice it."""
        with self.batches(workers, threads) as batches:
            self.step(next(batches))  # the first step after a fork is slow for everyone
            started = now()
            for _ in range(steps):
                self.step(next(batches))
            return (now() - started) / steps
