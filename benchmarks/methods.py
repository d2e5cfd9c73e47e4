"""What a step costs in time, and how a run's memory grows with the data. Keep the cores free."""

import argparse
import statistics
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch

import contrastlab as cl
from contrastlab.results.machine import describe_machine, peak_memory_gb


def mochi_against_moco(rounds: int = 9, steps: int = 20) -> None:
    """Alternate the two, so that a busy spell slows both. The first round is a warm-up."""
    train = cl.load_images().train
    methods = cl.MoCo(cl.SmallCNN()), cl.MoCHi(cl.SmallCNN(), warm_up=0)
    ratios = []
    for _ in range(rounds + 1):
        moco, mochi = (cl.train(m, train, steps=steps, progress=False).seconds for m in methods)
        ratios.append(mochi / moco)
    low, middle, high = (f(ratios[1:]) for f in (min, statistics.median, max))
    print(f"A MoCHi step costs {middle:.2f} MoCo steps (from {low:.2f} to {high:.2f}).")


def peak_memory(name: str, count: int) -> float:
    """The peak of a process that sets up a method on random images and takes a few steps."""
    images = torch.randint(256, (count, 3, 32, 32), dtype=torch.uint8)
    cl.train(getattr(cl, name)(cl.SmallCNN()), cl.ImageSplit(images), steps=4, progress=False)
    return peak_memory_gb()


def memory_against_data() -> None:
    """Each measurement gets a new process."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in ("InvP", "MoCHi", "SPCL"):
            small, large = pool.map(peak_memory, [name] * 2, [10_000, 100_000])
            print(f"{name}: {small:.2f} GB for 10,000 images, {large:.2f} GB for 100,000.")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("{processor}, {threads} threads, PyTorch {torch}".format(**describe_machine()))
    memory_against_data()
    mochi_against_moco()
