"""Data sets, and the batches that the trainer draws from them."""

from pathlib import Path

import torch

BUNDLED = Path(__file__).parent / "bundled"
HELD_OUT = 0.1  # the share set aside for each of val and test, where a source has no such split


def download_folder() -> Path:
    """Where downloads are kept: inside PyTorch's cache, which ``TORCH_HOME`` moves."""
    return Path(torch.hub.get_dir()) / "datasets"
