"""How many labels does pretraining save? A probe, fine-tuning and training from scratch.

Each is scored on CIFAR-10 with four numbers of labels, for the two-minute encoder of the chapter on
photographs and for the bundled one. It writes labels.json. After a stop, the same command carries
on from the finished runs. With --only, it keeps the book's other runs and their tuning.
"""

import argparse
import json
from datetime import date
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from recipes import FAST, LONG
from torch import nn

import contrastlab as cl
from contrastlab.core.files import replacing

NETWORKS = {"two minutes": FAST, "long run": LONG}
STEPS = {100: 50, 450: 80, 4500: 200, 45_000: 400}  # by labels; the small network gets double
RATES = (None, 0.03, 0.1)  # None stands for all of fine_tune's defaults
SETTINGS = {"linear probe": (0.1, 0.01, 0.001), "fine-tuned": RATES, "from scratch": RATES}
VIEWS = cl.Augment(crop=0.6, jitter=0.2, hue=0, grey=0)
TUNING_SEED = 100
TUNED_UP_TO = 4500  # labels. Tuning with all of them is slow, so those runs take this winner.


class Study:
    """The runs share their data, their pretrained encoders and the winners of the tuning."""

    def __init__(self, data: cl.ImageData, shrink: int) -> None:
        self.data, self.shrink = data, shrink
        self.trials: dict[str, dict[str, float]] = {}
        self.pretrained = cache(self.pretrain)

    def pretrain(self, network: str, seed: int) -> nn.Module:
        if network == "long run":
            return cl.load_encoder("cifar10")[0]
        method = FAST.build(self.data.train, seed)
        FAST.train(method, self.data.train, steps=max(1, 400 // self.shrink), seed=seed)
        return method.encoder

    def classifier(self, network: str, way: str, labels: int, setting: Any, seed: int) -> nn.Module:
        labelled = self.data.train
        if labels < max(STEPS):
            labelled = cl.few_labels(
                labelled, per_class=max(1, labels // 10 // self.shrink), seed=seed
            )
        if way == "from scratch":
            encoder = NETWORKS[network].build(self.data.train, seed).encoder
        else:
            encoder = self.pretrained(network, seed)
        if way == "linear probe":
            return cl.fit_classifier(encoder, labelled, penalty=setting)
        options: dict[str, Any] = {"seed": seed, "mixed_precision": True, "progress": False}
        if setting is not None:
            steps = STEPS[labels] * (2 if network == "two minutes" else 1) // self.shrink
            options |= {"steps": max(1, steps), "lr": setting, "augment": VIEWS}
            options |= {"batch_size": 256, "weight_decay": 0.1}
        return cl.fine_tune(encoder, labelled, **options)

    def best_setting(self, network: str, way: str, labels: int) -> Any:
        """The best penalty or rate on validation."""
        labels = min(labels, TUNED_UP_TO)
        trial = partial(self.classifier, network, way, labels, seed=TUNING_SEED)
        name = f"{network}, {way}, labels = {labels}"
        settings = {str(setting or "defaults"): setting for setting in SETTINGS[way]}
        if name not in self.trials:
            self.trials[name] = {k: top1(trial(v), self.data.val) for k, v in settings.items()}
        return settings[max(settings, key=self.trials[name].__getitem__)]

    def run(self, network: str, way: str, labels: int, seed: int) -> dict[str, float]:
        setting = self.best_setting(network, way, labels)
        classifier = self.classifier(network, way, labels, setting, seed)
        return {"top1": top1(classifier, self.data.test[:2000])}


def top1(classifier: nn.Module, split: Any) -> float:
    return (cl.embed(classifier, split).argmax(dim=1) == split.labels).double().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("_build/labels"), help="a folder")
    parser.add_argument("--smoke", action="store_true", help="a tiny run, on the Fashion scenes")
    parser.add_argument("--only", nargs="+", default=[""], help='such as "long run, fine-tuned"')
    arguments = parser.parse_args()
    only = tuple(arguments.only)
    folder = arguments.output / "smoke" if arguments.smoke else arguments.output
    try:
        data = cl.load_images("scenes" if arguments.smoke else "cifar10")
        folder.mkdir(parents=True, exist_ok=True)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    if arguments.smoke:
        data = cl.ImageData(data.train[:64], data.val[:32], data.test[:32], data.class_names)

    study = Study(data, shrink=1000 if arguments.smoke else 1)
    runs = {
        f"{network}, {way}, labels = {labels}": partial(study.run, network, way, labels)
        for network, way, labels in product(NETWORKS, SETTINGS, STEPS)
    }
    if unknown := [start for start in only if not any(name.startswith(start) for name in runs)]:
        parser.error(f"--only: no run's name starts with {unknown[0]!r}")
    book = cl.load_benchmark("labels")
    study.trials, kept = (
        {name: v for name, v in book[part].items() if not name.startswith(only)}
        for part in ("tuning", "runs")
    )
    chosen = {name: run for name, run in runs.items() if name.startswith(only)}
    results = cl.compare(chosen, seeds=3, cache=folder / "cache.json")
    for cell in product(NETWORKS, SETTINGS, STEPS):  # in case every run came from the cache
        study.best_setting(*cell)
    origin = {"date": date.today().isoformat(), "machine": results.machine}
    record = book | {"again": origin | {"only": only}} if kept else {"version": 1, **origin}
    record |= {"tuning": study.trials, "runs": kept | results.runs}
    with replacing(folder / "labels.json") as scratch:
        scratch.write_text(json.dumps(record, indent=1) + "\n")
    print(results)


if __name__ == "__main__":
    main()
