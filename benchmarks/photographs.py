"""Ten minutes of SimCLR on CIFAR-10: the book's recipes, and lightly's pipeline.

It writes the kNN accuracy against time to cifar10.json, and draws it in cifar10.png. Shorter runs
then take the fast recipe's ingredients out in turn.
"""

import argparse
import json
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from lightly_pipeline import SHARES, Pipeline
from recipes import ABLATION, FAST_AND_WIDE, LONG_BUT_NARROW, PLAIN, Recipe
from timing import now

import contrastlab as cl
from contrastlab.core.checks import check_positive
from contrastlab.core.files import replacing
from contrastlab.core.runtime import describe_machine
from contrastlab.training.trainer import schedule

LEGS = 20  # the run is cut into legs of equal time
SCORED = (2, 5, 10, 20)  # the legs after which the clock stops, and the encoder is scored
SHORT = 0.3  # the share of the time for a second run of the fast recipe, with its own schedule
BRIEF = 0.05  # the share of the time for each run of the ablation
SEEDS = range(3)
Progress = Iterator[tuple[int, float]]  # steps and seconds so far, after each leg
Runner = Callable[[Recipe, cl.SimCLR, cl.ImageSplit, float], Progress]


def ours(
    recipe: Recipe, method: cl.SimCLR, split: cl.ImageSplit, budget: float, seed: int = 0
) -> Progress:
    """`train` counts steps, so after each leg we resume with as many as will still fit."""
    history = recipe.train(recipe.build(split), split, steps=10)  # a first guess at the speed

    def pause(*_: object) -> None:
        assert method.run is not None
        if len(method.run.history) and method.run.history.seconds >= budget * leg / LEGS:
            raise TimeoutError

    method.register_forward_pre_hook(pause)
    for leg in range(1, LEGS + 1):
        steps = max(len(history), int(budget * len(history) / history.seconds))
        with suppress(TimeoutError):
            recipe.train(method, split, steps=steps, resume=leg > 1, seed=seed)
        assert method.run is not None
        history = method.run.history
        yield len(history), history.seconds


def lightly(recipe: Recipe, method: cl.SimCLR, split: cl.ImageSplit, budget: float) -> Progress:
    """The same schedule, by the clock, at whichever share of the cores a trial finds fastest."""
    trial = Pipeline(recipe.build(split), split)
    share = min(SHARES, key=lambda share: trial.seconds_a_step(max(1, int(budget / 60)), *share))
    pipeline, steps, seconds = Pipeline(method, split), 0, 0.0
    print("lightly gets workers: {}, threads: {}".format(*share))
    with pipeline.batches(*share) as batches:
        for leg in range(1, LEGS + 1):
            while seconds < budget * leg / LEGS:
                started = now()
                lr = method.learning_rate * schedule(seconds / budget)
                pipeline.optimiser.param_groups[0]["lr"] = lr
                pipeline.step(next(batches))
                steps, seconds = steps + 1, seconds + now() - started
            yield steps, seconds


CONTENDERS: dict[str, tuple[Runner, Recipe, float]] = {  # each with its share of the time
    "fast recipe": (ours, FAST_AND_WIDE, 1),
    "fast recipe, a short run": (ours, FAST_AND_WIDE, SHORT),
    "cl.train": (ours, PLAIN, 1),
    "lightly": (lightly, PLAIN, 1),
    "long run's recipe": (ours, LONG_BUT_NARROW, 1),
}


def knn(encoder: torch.nn.Module, data: cl.ImageData, *splits: str) -> dict[str, float]:
    """The accuracy on each of the named splits, with all the training images as neighbours.

    The test split is also scored with ``"whitened"`` features.
    """

    def labelled(name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return cl.embed(encoder, getattr(data, name)), getattr(data, name).labels

    gallery, queries = labelled("train"), {name: labelled(name) for name in splits}
    scores = {name: cl.knn_probe(*gallery, *queries[name]) for name in splits}
    if "test" in splits:
        whiten, (features, labels) = cl.fit_whitening(gallery[0]), queries["test"]
        scores["whitened"] = cl.knn_probe(whiten(gallery[0]), gallery[1], whiten(features), labels)
    return scores


def curve(run: Runner, recipe: Recipe, data: cl.ImageData, budget: float) -> list[dict[str, float]]:
    """The score on validation as a run goes. The test set is scored once, at the end."""
    method = recipe.build(data.train)
    points = [{"steps": 0, "seconds": 0.0} | knn(method.encoder, data, "val")]
    with cl.seeded(0):
        for leg, (steps, seconds) in enumerate(run(recipe, method, data.train, budget), 1):
            if leg in SCORED:
                scores = knn(method.encoder, data, *["val", "test"][: 1 + (leg == LEGS)])
                points.append({"steps": steps, "seconds": round(seconds, 1)} | scores)
                print(points[-1], flush=True)
    return points


def brief_run(recipe: Recipe, data: cl.ImageData, budget: float, seed: int) -> dict[str, float]:
    method = recipe.build(data.train, seed)
    *_, (steps, _) = ours(recipe, method, data.train, budget, seed)
    return {"steps": steps} | knn(method.encoder, data, "val")


def ablation_table(ablation: dict[str, list[dict[str, float]]]) -> str:
    """In Markdown. Each row is paired by seed with the first."""
    rows = [
        "| recipe | steps | kNN accuracy, % | change, with its 95% interval |",
        "|---" * 4 + "|",
    ]
    first = next(iter(ablation))
    runs = {name: by_seed.__getitem__ for name, by_seed in ablation.items()}
    scores = cl.compare(runs, seeds=len(SEEDS), progress=False)
    for name, by_seed in ablation.items():
        steps = statistics.mean(run["steps"] for run in by_seed)
        change = "-"
        if name != first:
            change = "{:+.1f} ± {:.1f}".format(*(100 * x for x in scores.gap(name, first, "val")))
        rows.append(f"| {name} | {steps:.0f} | {100 * scores.mean(name, 'val'):.1f} | {change} |")
    return "\n".join(rows)


def draw(results: dict[str, Any], path: Path) -> None:
    figure, ax = cl.plots.panels(size=(6.4, 3.8))
    looks = ["o-", "^-.", "D:", "s--", "v-"]
    for (name, points), look in zip(results["curves"].items(), looks, strict=True):
        minutes, scores = [p["seconds"] / 60 for p in points], [100 * p["val"] for p in points]
        label = {"cl.train": "plain recipe"}.get(name, name)
        ax.plot(minutes, scores, look, label=f"{label}: {points[-1]['test']:.1%} on the test set")
    ax.set(xlabel="minutes of training", ylabel="kNN accuracy on validation, %")
    ax.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="cifar10", help="or a labelled .npz file or folder")
    parser.add_argument("--minutes", type=float, default=10, help="for each full-length run")
    parser.add_argument("--output", type=Path, default=Path("_build"), help="a folder")
    parser.add_argument(
        "--only", nargs="+", choices=CONTENDERS, help="make these curves, and keep the stored rest"
    )
    arguments = parser.parse_args()
    try:
        check_positive("--minutes", arguments.minutes)
        data = cl.load_images(arguments.data)
        if data.train.labels is None or len(data.train) < 128 or not len(data.test):
            raise ValueError(f"{arguments.data} needs labels, and 128 training images or more")
        arguments.output.mkdir(parents=True, exist_ok=True)
    except (ValueError, OSError) as error:
        parser.error(str(error))

    results: dict[str, Any] = {"version": 1, "machine": describe_machine()}
    results |= cl.load_benchmark() if arguments.only else {}
    budget = 60 * arguments.minutes

    def keep(part: str, name: str, value: object) -> None:
        results.setdefault(part, {})[name] = value
        with replacing(arguments.output / "cifar10.json") as scratch:
            scratch.write_text(json.dumps(results, indent=1) + "\n")

    for name in arguments.only or CONTENDERS:
        print(name, flush=True)
        run, recipe, share = CONTENDERS[name]
        keep("curves", name, curve(run, recipe, data, share * budget))
        if arguments.only:  # "machine" describes the stored curves
            keep("machines", name, describe_machine())
    draw(results, arguments.output / "cifar10.png")
    if arguments.only:
        return

    runs: dict[str, list[dict[str, float]]] = {name: [] for name in ABLATION}
    for seed in SEEDS:  # the recipes take turns, in case the machine's speed drifts
        for name, recipe in ABLATION.items():
            runs[name].append(brief_run(recipe, data, BRIEF * budget, seed))
            keep("ablation", name, runs[name])
    print(ablation_table(runs))


if __name__ == "__main__":
    main()
