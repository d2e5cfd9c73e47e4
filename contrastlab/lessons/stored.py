"""Read the measurements that scripts/authoring/measure.py stores for each chapter."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from contrastlab.core.checks import check_choice
from contrastlab.evaluation.comparison import SCORES, Comparison

FOLDER = Path(__file__).parent / "results"
VERSION = 2
CHAPTERS_SCORES = {
    "test": "linear probe on the test split %",
    "one_shot": "one-shot %",
    "one_shot_h": "one-shot on h %",
    "top1": "top-1 accuracy %",
    "fine_tuned": "fine-tuned %",
    "own_knn": "kNN in the loss's space %",
    "recall": "recall@1 %",
    "mean_ap": "mean average precision %",
    "at_floor": "at the floor %",
    "transfer": "transfer %",
    "purity": "purity %",
    "pretext": "pretext accuracy %",
    "auroc": "AUROC × 100",
    "matching": "views matched %",
    "colour": "colour kNN %",
    "clean": "clean %",
    "robust": "under attack %",
    "seen": "class, in a seen colour %",
    "held_out": "class, in the held-out colour %",
    "to_text_1": "to caption, recall@1 %",
    "to_text_5": "to caption, recall@5 %",
    "to_image_1": "to image, recall@1 %",
    "to_image_5": "to image, recall@5 %",
}


@dataclass(frozen=True, repr=False)
class StoredResults(Comparison):
    """Every seed's values for every run of a chapter.

    Attributes:
        records: For each run, its ``"settings"``, and the ``"commit"``, ``"date"`` and
            ``"machine"`` of its measuring, where those are known.
        arrays: ``arrays[name][key]``, for what is more than one number, such as a map.
    """

    records: dict[str, dict[str, Any]] = field(default_factory=dict)
    arrays: dict[str, dict[str, np.ndarray]] = field(default_factory=dict, compare=False)

    origin: ClassVar[str] = "stored"
    fold: ClassVar[str] = "The gaps, with their 95% intervals"
    scores: ClassVar[dict[str, str]] = SCORES | CHAPTERS_SCORES

    def title(self, metric: str) -> str:
        return super().title(metric).replace("_", " ")

    def provenance(self) -> str:
        """When, at which commits and on what machines these runs were measured."""

        def listed(form: str) -> str:
            known = ({"date": "?", "commit": "?"} | record for record in self.records.values())
            return " and ".join(sorted({form.format_map(record) for record in known}))

        machines = listed("{machine[processor]} ({machine[device]}, threads: {machine[threads]})")
        return f"Stored runs: measured on {listed('{date} at commit {commit}')}, on {machines}."


def load_results(chapter: str) -> StoredResults:
    """The stored results of a chapter, such as ``load_results("01_simclr")``."""
    check_choice("chapter", chapter, sorted(path.stem for path in FOLDER.glob("*.json")))
    path = FOLDER / f"{chapter}.json"
    try:
        stored = upgraded(json.loads(path.read_bytes()))
        arrays = {
            name: {key: np.array(json.loads(text)) for key, text in texts.items()}
            for name, texts in stored["arrays"].items()
        }
        machine: Any = next((record["machine"] for record in stored["records"].values()), {})
        return StoredResults(stored["runs"], machine, stored["records"], arrays)
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"Cannot read the stored results in {path}: {error!r}") from error


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """A file's contents in today's format. Version 1 kept one record for all the runs."""
    if stored["version"] not in (1, VERSION):
        raise ValueError(f"format version {stored['version']} needs a newer contrastlab")
    record = {"settings": stored.get("settings", {}), "machine": stored.get("machine")}
    return {
        "version": VERSION,
        "runs": stored["runs"],
        "records": stored.get("records", {name: dict(record) for name in stored["runs"]}),
        "arrays": stored.get("arrays", {}),
    }
