"""Long runs of SimCLR on CIFAR-10. The one for a GPU made load_encoder("cifar10").

It keeps a checkpoint as it goes. After a stop or a kill, the same command carries on.
At the end it writes cifar10_encoder.pt, and its scores and origin to long_run.json.
"""

import argparse
import json
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import Any

import torch
from recipes import LONG, LONG_ON_A_GPU, RACE, Recipe
from torch import Tensor

import contrastlab as cl
from contrastlab.core.checks import check_count
from contrastlab.core.files import replacing
from contrastlab.core.runtime import describe_machine, pick_device
from contrastlab.training.precision import half_type

RUNS = {  # the recipe, its steps, and how many checkpoints it keeps on the way
    "laptop": (LONG, 8000, 50),
    "gpu": (LONG_ON_A_GPU, 10_000, 5),
    "race": (RACE, 9500, 5),
}


def train(
    recipe: Recipe, images: cl.ImageSplit, steps: int, checkpoint: Path, checkpoints: int
) -> tuple[cl.SimCLR, cl.History]:
    """Start the run, or carry on from ``checkpoint`` if there is one."""
    method, resume = recipe.build(images), checkpoint.exists()
    if resume:
        print(f"Carrying on from step {len(cl.load_run(method, checkpoint))} of {steps}.")
    history = recipe.train(
        method,
        images,
        steps=steps,
        resume=resume,
        snapshot=lambda method: cl.save_run(method, checkpoint),
        snapshot_every=max(1, steps // checkpoints),
        progress=True,
    )
    return method, history


def majority_vote(train_x: Tensor, train_y: Tensor, test_x: Tensor, test_y: Tensor) -> float:
    """The kNN accuracy of dkobak/simclr-cifar10: ten neighbours by cosine, with one vote each."""
    _, rows = cl.nearest(test_x, train_x, k=10)
    return (train_y[rows].mode(dim=1).values == test_y).double().mean().item()


def score(encoder: torch.nn.Module, data: cl.ImageData) -> dict[str, dict[str, float]]:
    """Accuracies of the plain and the whitened features, with the training split as neighbours."""
    splits = [split for split in (data.train, data.test, data.val) if len(split)]
    features = [cl.embed(encoder, split) for split in splits]
    whiten, scores = cl.fit_whitening(features[0]), {}
    for kind, parts in {"plain": features, "whitened": list(map(whiten, features))}.items():
        labels: list[Any] = [split.labels for split in splits]
        gallery, test, *val = zip(parts, labels, strict=True)
        scores[kind] = {"validation": cl.knn_probe(*gallery, *val[0])} if val else {}
        scores[kind] |= {
            "knn": cl.knn_probe(*gallery, *test),
            "majority": majority_vote(*gallery, *test),
            "linear": cl.linear_probe(*gallery, *test, validation=val[0] if val else None),
        }
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="cifar10", help="or a labelled .npz file or folder")
    parser.add_argument("--run", choices=list(RUNS), default="laptop")
    parser.add_argument("--steps", type=int, help="in place of the run's own number")
    parser.add_argument("--output", type=Path, default=Path("_build/long_run"), help="a folder")
    arguments = parser.parse_args()
    recipe, steps, checkpoints = RUNS[arguments.run]
    steps = steps if arguments.steps is None else arguments.steps
    folder = arguments.output / f"{arguments.run}_{steps}_steps"
    torch.backends.cudnn.benchmark = True  # every step has the same shapes
    try:
        check_count("--steps", steps)
        data = cl.load_images(arguments.data)
        if data.train.labels is None or not len(data.val) or not len(data.test):
            raise ValueError(f"{arguments.data} needs labels, and images to validate and test on")
        if arguments.run == "race":  # its entrants get every training image
            whole = replace(data, test=data.test[:0]).all
            data = replace(data, train=whole, val=data.val[:0])
        folder.mkdir(parents=True, exist_ok=True)
        method, history = train(recipe, data.train, steps, folder / "checkpoint.pt", checkpoints)
    except (ValueError, OSError) as error:
        parser.error(str(error))

    cl.save_encoder(folder / "cifar10_encoder.pt", method.encoder.half())  # half the bytes
    encoder, _ = cl.load_encoder(folder / "cifar10_encoder.pt")  # what is scored is what was saved
    record = {
        "version": 1,
        "date": date.today().isoformat(),
        "machine": describe_machine(),
        "precision": str(half_type(pick_device()) or torch.float32).removeprefix("torch."),
        "recipe": asdict(recipe),
        "images": len(data.train),
        "steps": steps,
        "seconds": round(history.seconds),
        "scores": score(encoder, data),
    }
    with replacing(folder / "long_run.json") as scratch:
        scratch.write_text(json.dumps(record, indent=1) + "\n")
    print(json.dumps(record["scores"], indent=1), f"\nThe encoder and its record are in {folder}.")


if __name__ == "__main__":
    main()
