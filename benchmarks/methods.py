"""What a step of each image method costs, with its share of the work done once an epoch."""

from typing import Any

from timing import Contender, interleave, now, report, run_parts

import contrastlab as cl

STEPS = 12
# Each at its defaults, but past any warm-up in which it would do less.
METHODS: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("SimCLR", "MoCo", "SupCon", "DCL", "SPCL", "CSI", "HCL")},
    **{"InvP": {"delay": 0}, "MoCHi": {"warm_up": 0}, "RoCL": {}, "RHCL": {}},
}


def step_of(name: str, split: cl.ImageSplit) -> Contender:
    method = getattr(cl, name)(cl.SmallCNN(), **METHODS[name])
    start_epoch, epoch_seconds = method.on_epoch_start, 0.0

    def timed_start(data: cl.ImageSplit) -> None:
        nonlocal epoch_seconds
        started = now()
        start_epoch(data)
        epoch_seconds = now() - started

    def run() -> float:
        seconds = cl.train(method, split, steps=STEPS, progress=False).seconds
        return (seconds - epoch_seconds) / STEPS + epoch_seconds / (len(split) // method.batch_size)

    method.on_epoch_start = timed_start
    return run


def steps(rounds: int) -> None:
    split = cl.load_images().train
    seconds = interleave({name: step_of(name, split) for name in METHODS}, rounds)
    report("a step on the scenes", seconds, "SimCLR")
    report("mixing negatives", {name: seconds[name] for name in ("MoCo", "MoCHi")}, "MoCo")


if __name__ == "__main__":
    run_parts(__doc__, {"steps": steps})
