"""What a step of each image method costs, with its share of the work done once an epoch."""

import warnings
from typing import Any

from timing import Contender, interleave, now, report, run_parts

import contrastlab as cl

# Each at its defaults, but past any warm-up in which it would do less.
METHODS: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("SimCLR", "MoCo", "SupCon", "DCL", "SPCL", "CSI", "HCL")},
    **{"InvP": {"delay": 0}, "MoCHi": {"warm_up": 0}, "RoCL": {}, "RHCL": {}},
}


def step_of(name: str, split: cl.ImageSplit, count: int) -> Contender:
    method = getattr(cl, name)(cl.SmallCNN(), **METHODS[name])
    start_epoch, epoch_seconds = method.on_epoch_start, 0.0

    def timed_start(data: cl.ImageSplit) -> None:
        nonlocal epoch_seconds
        started = now()
        start_epoch(data)
        epoch_seconds = now() - started

    def run() -> float:
        seconds = cl.train(method, split, steps=count, progress=False).seconds
        return (seconds - epoch_seconds) / count + epoch_seconds / (len(split) // method.batch_size)

    method.on_epoch_start = timed_start
    return run


def steps(rounds: int) -> None:
    split = cl.load_images().train
    contenders = {name: step_of(name, split, 20) for name in METHODS}
    report("a step on the scenes", interleave(contenders, rounds), "SimCLR")


def mixing(rounds: int) -> None:
    """MoCHi against MoCo. The gap is small, so it needs many quick turns."""
    split = cl.load_images().train
    contenders = {name: step_of(name, split, 10) for name in ("MoCo", "MoCHi")}
    report("mixing negatives", interleave(contenders, 4 * rounds), "MoCo")


if __name__ == "__main__":
    warnings.simplefilter("ignore", cl.CollapseWarning)  # so few steps are for timing only
    run_parts(__doc__, {"steps": steps, "mixing": mixing})
