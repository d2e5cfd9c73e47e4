"""A chapter's lab book: what its runs measured, and whether its claims hold."""

import json
import math
import os
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property, partial
from itertools import product
from typing import Any

import torch

from contrastlab.core.checks import check_count, check_not_negative, check_positive
from contrastlab.core.run import plain_settings
from contrastlab.core.runtime import describe_machine, peak_memory_gb, pick_device
from contrastlab.evaluation.comparison import Comparison
from contrastlab.evaluation.table import Table
from contrastlab.lessons.notebook import Results, Ticks, shorten_interrupts
from contrastlab.lessons.presets import Preset
from contrastlab.lessons.stored import FOLDER, StoredResults, load_results
from contrastlab.methods.base import Method
from contrastlab.training.trainer import CollapseWarning, train

FINDING = "✗ A finding! In your run this does NOT hold:"
MISMATCH = "✗ A mismatch, so look for a bug. This does NOT hold:"
AGREEMENT = "The live scores agree with the stored seeds."


class ClaimError(AssertionError):
    """Something that the book says did not hold in a run where it must."""


class Chapter:
    """Collects a notebook's results and checks its claims.

    A tick is a regression check: it says that the page still fits the code's results. For a
    reader, a claim that fails is a finding, and the notebook goes on. With
    ``CONTRASTLAB_STRICT=1`` in the environment, as under ``make verify``, it is an error.

    Args:
        name: The notebook's file name without its ending, such as ``"01_simclr"``.
        preset: ``"laptop"``, ``"gpu"`` or ``"smoke"``.
        seed: The seed of the live runs.
    """

    def __init__(self, name: str, *, preset: str = "laptop", seed: int = 0) -> None:
        check_count("seed", seed, minimum=0)
        self.name, self.preset, self.seed = name, Preset(preset), seed
        self.results: dict[str, dict[str, float]] = Results()
        self.settings: dict[str, dict[str, Any]] = {}  # what each live run was called with
        self.variants: dict[str, partial[Mapping[str, Any]]] = {}
        self.sweeps: dict[str, partial[Mapping[str, float]]] = {}
        self.claims: dict[str, bool] = {}
        self._started = time.perf_counter()
        self._about_stored: set[str] = set()
        self._ticks = Ticks()
        shorten_interrupts()

    @cached_property
    def stored(self) -> StoredResults:
        """The same experiment at the laptop preset, repeated with several seeds."""
        return load_results(self.name)

    def run(self, name: str, function: Callable[..., Any], /, *args: Any, **settings: Any) -> Any:
        """Return ``function(*args, **settings)``, and record its scores with those settings.

        The function returns a dict of scores, or a tuple that ends with one.
        """
        result = function(*args, **settings)
        self.record(name, result[-1] if isinstance(result, tuple) else result, **settings)
        return result

    def record(self, name: str, values: Mapping[str, float], /, **settings: Any) -> None:
        """Note what a live run measured, and with which settings."""
        self.results[name] = {metric: float(value) for metric, value in values.items()}
        self.settings[name] = {"seed": self.seed} | plain_settings(settings)

    def add_variant(
        self, name: str, run: Callable[..., Mapping[str, Any]], *args: Any, **kwargs: Any
    ) -> None:
        """Define a run that is stored but not made live. ``variants[name]()`` makes it."""
        self.variants[name] = partial(run, *args, **kwargs)

    def add_sweep(
        self,
        run: Callable[[str, Any], Mapping[str, float]],
        names: Iterable[str],
        dial: str,
        values: Iterable[float],
    ) -> None:
        """Define ``run(name, value)`` for every name and value. Five seeds of each are stored.

        They are stored as ``"name, dial = value"``, and ``stored.sweep(dial, metric)`` reads them.
        """
        for name, value in product(names, values):
            self.sweeps[f"{name}, {dial} = {value:g}"] = partial(run, name, value)

    def table(self, metrics: list[str], names: list[str] | None = None) -> Table:
        """The live results, or the named ones, each with any settings that are not the book's."""
        runs = {name: self.results[name] for name in names or self.results}
        live = StoredResults({name: {"": values} for name, values in runs.items()}, {})
        seeds = {self.settings[name]["seed"] for name in runs} or {self.seed}
        rows = []
        for name, values in runs.items():
            own = self._changed(name) | (
                {"seed": self.settings[name]["seed"]} if len(seeds) > 1 else {}
            )
            label = f"{name} ({_listed(own)})" if own else name
            rows.append(
                [label, *(live.format(m, values[m]) if m in values else "n/a" for m in metrics)]
            )
        corner = "this run, mixed seeds" if len(seeds) > 1 else f"this run, seed {seeds.pop()}"
        return Table([corner, *map(live.title, metrics)], rows)

    def gap(self, name: str, baseline: str, metric: str = "linear") -> float:
        """One live result minus another."""
        return self.results[name][metric] - self.results[baseline][metric]

    def claim(self, text: str, holds: Any, *, needs_training: bool = True) -> None:
        """Report whether ``holds`` is true. Smoke skips the claims that need training."""
        if callable(holds) or isinstance(holds, Iterator):  # these count as true, unexamined
            raise ValueError(f"holds must be true or false, got a {type(holds).__name__}")
        if needs_training and self.preset.name == "smoke":
            print(f"Not checked at the smoke preset: {text}")
        else:
            changed = {k: v for name in self.results for k, v in self._changed(name).items()}
            note = f" You ran with {_listed(changed)}, unlike the book." if changed else ""
            self._report(text, bool(holds), FINDING, note)

    def claim_gap(
        self,
        text: str,
        name: str,
        baseline: str,
        metric: str = "linear",
        *,
        by: float = 0.0,
        results: Comparison | None = None,
    ) -> None:
        """Claim that ``name`` exceeds ``baseline`` by more than ``by``, over the stored seeds.

        The whole paired 95% confidence interval must lie above ``by``. ``results`` replaces the
        stored ones, for instance with those of :func:`compare`.
        """
        check_not_negative("by", by)
        self._claim_interval(text, name, baseline, metric, results, by, math.inf)

    def claim_tie(
        self,
        text: str,
        name: str,
        baseline: str,
        metric: str = "linear",
        *,
        within: float,
        results: Comparison | None = None,
    ) -> None:
        """Claim no difference that matters: the whole interval lies inside ± ``within``.

        An interval that merely includes zero is no tie, since the seeds may just be too few.
        """
        check_positive("within", within)
        self._claim_interval(text, name, baseline, metric, results, -within, within)

    def check_same_training(
        self, text: str, yours: Method, expected: Method, data: Any, *, rtol: float = 1e-3
    ) -> None:
        """Claim that two new methods give the same losses for six steps, on the CPU.

        Later steps depend on the gradients and on any state, such as a queue, so a mistake
        there shows too. Both methods are trained in place, at a tenth of the usual rate: at the
        full one, rounding errors alone can grow into a mismatch.
        """
        run: dict[str, Any] = {"steps": 6, "lr": expected.learning_rate / 10, "seed": self.seed}
        with warnings.catch_warnings(action="ignore", category=CollapseWarning):
            losses = [
                train(method, data, device="cpu", progress=False, **run)["loss"]
                for method in (yours, expected)
            ]
        self.check_equal(text, *losses, rtol=rtol)

    def check_equal(self, text: str, yours: Any, expected: Any, **tolerance: float) -> None:
        """Claim that two tensors, or two lists of them, agree. A mismatch shows both values.

        ``tolerance`` goes to ``torch.isclose``.
        """
        a, b = (_as_tensor(value) for value in (yours, expected))
        if a.shape != b.shape or not a.numel():
            detail = f" Yours has the shape {tuple(a.shape)}; expected {tuple(b.shape)}."
        elif not (close := torch.isclose(a, b, **tolerance).flatten()).all():  # type: ignore[arg-type]
            first = close.int().argmin()
            detail = f" Yours gives {a.flatten()[first]:.6g}; expected {b.flatten()[first]:.6g}."
        else:
            detail = ""
        self._report(text, not detail, MISMATCH, detail)

    def check_against_stored(self, *, exempt: Collection[str] = ()) -> None:
        """Claim that no live score has drifted from the stored seeds.

        Even the book's own seed, 0, ends elsewhere on a processor that rounds differently. So
        drift is a gap beyond 3 points (for a value such as a loss, 0.05 and a tenth), 4 of the
        run's deviations, and 2 of all the runs' together. Another seed is a new sample, and so is
        any run on a GPU, which draws other random numbers. Such a run must also leave
        :meth:`Comparison.seed_noise`. A run with other settings is not compared.

        Every recorded value is compared, but for ``"seconds"`` and the metrics in ``exempt``.
        """
        self.claims.pop(AGREEMENT, None)
        if self.preset.name != "laptop":
            print(f"Stored results are for the laptop preset, not for {self.preset.name}.")
            return
        pairs = [(name, m) for name in self.results for m in self._comparable(name, exempt)]
        if not pairs:
            message = "Nothing was compared with the stored seeds. Run the training cells first."
            if _strict():
                raise ClaimError(message)
            print(message if not self.results else "So nothing was compared.")
            return
        drifted = ""
        for name, metric in pairs:
            live, mean = self.results[name][metric], self.stored.mean(name, metric)
            pooled, _ = self.stored.pooled_sd(metric)
            least = 0.03 if self.stored.in_points(metric) else max(0.05, abs(mean) / 10)
            allowed = max(least, 4 * self.stored.sd(name, metric), 2 * pooled)
            if self.settings[name]["seed"] != 0 or pick_device().type != "cpu":
                allowed = max(allowed, self.stored.seed_noise(name, metric, len(pairs)))
            if not abs(live - mean) <= allowed:
                here, there = (self.stored.format(metric, value) for value in (live, mean))
                drifted += f" {name}, {metric}: {here} here, {there} stored."
        self._report(AGREEMENT, not drifted, FINDING, f"{drifted} Did you edit a cell?")

    def finish(self) -> None:
        """Print how many claims held, any that did not, and what the notebook cost to run."""
        minutes, machine = (time.perf_counter() - self._started) / 60, describe_machine()
        print(f"{sum(self.claims.values())} of {len(self.claims)} claims held.")
        if stored := len(self._about_stored):
            print(f"Of the {len(self.claims)}, {stored} are about our stored runs, not yours.")
        if not self.results:
            print("No run of yours was recorded.")
        for text in (text for text, held in self.claims.items() if not held):
            print(f"✗ {text}")
        print(f"Took {minutes:.1f} minutes and at most {peak_memory_gb():.1f} GB of memory.")
        print("{processor} ({device}, threads: {threads}), PyTorch {torch}.".format(**machine))
        if self._records:
            print(self.stored.provenance())

    def _claim_interval(
        self,
        text: str,
        name: str,
        baseline: str,
        metric: str,
        results: Comparison | None,
        above: float,
        below: float,
    ) -> None:
        results = results or self.stored
        gap, margin = results.gap(name, baseline, metric)
        mean, low, high = (results.format(metric, gap + m) for m in (0, -margin, margin))
        seeds = f"{len(results.runs[name])} {results.origin} seeds"
        holds = above < gap - margin and gap + margin < below
        evidence = f"[{seeds}: gap {mean}, 95% interval {low} to {high}]"
        if results.origin == "stored":
            self._about_stored.add(f"{text} {evidence}")
            self._report(text, holds, FINDING, "", evidence)
        else:
            self.claim(f"{text} {evidence}", holds)

    @property
    def _records(self) -> dict[str, dict[str, Any]]:
        """The records of the book's runs. A chapter of your own has none."""
        return self.stored.records if (FOLDER / f"{self.name}.json").exists() else {}

    def _changed(self, name: str) -> dict[str, Any]:
        """The settings of a live run, but for its seed, that the stored run does not share."""
        book = self._records.get(name, {}).get("settings", {})
        ours = json.loads(json.dumps(self.settings[name], default=float))  # as a file holds them
        return {k: v for k, v in ours.items() if k != "seed" and (k, v) not in book.items()}

    def _comparable(self, name: str, exempt: Collection[str]) -> list[str]:
        """The run's metrics that are stored too. If it has none, say why."""
        stored = next(iter(self.stored.runs.get(name, {}).values()), {})
        if not stored:
            print(f"Not compared: no stored run is named {name!r}.")
        elif changed := self._changed(name):
            print(f"Not compared: {name!r} ran with {_listed(changed)}, unlike the book's.")
        elif metrics := self.results[name].keys() & stored.keys():
            return sorted(metrics - {"seconds", *exempt})
        else:
            print(f"Not compared: {name!r} has none of the stored scores.")
        return []

    def _report(
        self, text: str, holds: bool, failure: str, detail: str, evidence: str = ""
    ) -> None:
        whole = f"{text} {evidence}".strip()
        self.claims[whole] = holds
        if holds:
            self._ticks.show(text, evidence)
        elif _strict():
            raise ClaimError(f"This claim does not hold: {whole}{detail}")
        else:
            print(failure, whole + detail)  # never folded


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in settings.items())


def _strict() -> bool:
    return os.environ.get("CONTRASTLAB_STRICT") == "1"


def _as_tensor(value: Any) -> torch.Tensor:
    if isinstance(value, list | tuple) and value:
        return torch.stack([_as_tensor(item) for item in value])
    return torch.as_tensor(value).detach().cpu().double()
