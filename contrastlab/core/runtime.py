"""Dealings with the machine: device, memory, progress bar and interrupts."""

import os
import platform
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
import torch


def pick_device(device: str | torch.device | None = None) -> torch.device:
    """The device asked for; or else ``CONTRASTLAB_DEVICE``, a GPU that works, or the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    available = [name for name, found in present.items() if found]
    source = "CONTRASTLAB_DEVICE" if device is None else "device"
    asked = os.environ.get(source, "").strip().lower() if device is None else str(device)
    kind, _, number = (asked or available[0]).partition(":")
    if kind not in available or not (number or "0").isdigit():
        raise ValueError(f"{source} {asked!r} is not available here; choose from {available}")
    if fault := _fault_of(kind, int(number or 0)):
        if asked:
            raise ValueError(f"{source} {asked!r} cannot be used. {fault}")
        warnings.warn(f"{fault} The CPU is used instead.", stacklevel=1)
    return torch.device(asked or ("cpu" if fault else kind))


def _fault_of(kind: str, number: int) -> str:
    """Why this GPU cannot be trusted with this build of PyTorch, or "" if it can."""
    if kind == "mps" and torch.__version__ < "2.14":  # in batch norm, with channels last
        return "MPS can give wrong gradients before PyTorch 2.14: update it."
    cards = " ".join(torch.cuda.get_arch_list()) if kind == "cuda" else ""
    built = re.findall(r"sm_(\d+)(\d)", cards)
    if built and torch.cuda.get_device_capability(number) < min((int(a), int(b)) for a, b in built):
        name = torch.cuda.get_device_name(number)
        return f"The {name} is too old for this build of PyTorch: install one for an older CUDA."
    return ""


def describe_machine() -> dict[str, str | int]:
    """The processor, the training device and the versions that affect results."""
    info, device = Path("/proc/cpuinfo"), pick_device()
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return {
        "processor": names[0] if names else platform.processor() or platform.machine(),
        "threads": torch.get_num_threads(),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "python": platform.python_version(),
        **{package: version(package) for package in ("torch", "numpy")},
    }


def memory_size() -> int:
    """The machine's memory in bytes, or its container's share if that is less."""
    total = psutil.virtual_memory().total
    container = Path("/sys/fs/cgroup/memory.max")
    share = container.read_text().strip() if container.exists() else "max"
    return min(total, int(share)) if share.isdigit() else total


def peak_memory_gb() -> float:
    """The most memory that this process has held at once."""
    if platform.system() == "Windows":
        return psutil.Process().memory_info().peak_wset / 1e9
    import resource

    unit = 1 if platform.system() == "Darwin" else 1024  # bytes there, KiB on Linux
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def shows_progress() -> bool:
    """``CONTRASTLAB_PROGRESS=0`` hides every sign of progress."""
    return os.environ.get("CONTRASTLAB_PROGRESS") != "0"


def progress_bar(label: str, done: int, total: int, show: bool, *, delay: float = 0) -> Any:
    """A bar that appears after ``delay`` seconds, and vanishes when it closes.

    It is plain text even in a notebook, where a saved widget would reopen as an error.
    """
    from tqdm import tqdm

    look: dict[str, Any] = {"leave": False, "position": 0, "mininterval": 0.5, "delay": delay}
    hidden = not (show and shows_progress())
    return tqdm(desc=label, initial=done, total=total, file=sys.stdout, disable=hidden, **look)


class ShortTraceback(BaseException):
    """Mix this into an error whose message says it all: a notebook then shows that alone."""

    def __str__(self) -> str:
        return str(self.args[0])

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@contextmanager
def interrupt_afterwards() -> Iterator[None]:
    """Hold back an interrupt until the block ends, so that no step is left half done.

    A second interrupt acts at once, in case the block never ends.
    """
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield  # no interrupt can arrive here
        return
    # All that a first interrupt does is to put the usual handler back.
    signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, usual))
    try:
        yield
    finally:
        interrupted = signal.signal(signal.SIGINT, usual) is usual
    if interrupted:
        usual(signal.SIGINT, None)
