"""Data sets, and the batches that the trainer draws from them."""

import json
from pathlib import Path
from typing import Any

import torch

BUNDLED = Path(__file__).parent / "bundled"
HELD_OUT = 0.1  # the share set aside for each of val and test, where a source has no such split


def read_bundled_rows(name: str) -> list[dict[str, Any]]:
    """The objects in a bundled JSON Lines file."""
    return [json.loads(line) for line in (BUNDLED / name).read_bytes().splitlines()]


def download_folder() -> Path:
    """Where downloads are kept: inside PyTorch's cache, which ``TORCH_HOME`` moves."""
    return Path(torch.hub.get_dir()) / "datasets"
