"""Measure those of a chapter's runs that are stale, once per seed, and store them.

A run is stale if what it computes has changed: see fingerprints.py. The file is saved after every
seed of every run. Start the script again, and it carries on from there.
"""

import itertools
import json
import os
import subprocess
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import fingerprints
import notebooks
import numpy as np
from nbformat import NotebookNode

from contrastlab.core.files import replacing
from contrastlab.core.runtime import describe_machine
from contrastlab.lessons.stored import VERSION, upgraded

SEEDS = 3  # a chapter that wants more sets STORED_SEEDS to their number
SWEEP_SEEDS = 5
PARTS = ("runs", "records", "arrays")
Stored = dict[str, Any]
Runs = Mapping[str, fingerprints.Run]


def read(path: Path) -> Stored:
    empty = {"version": VERSION, "runs": {}}
    return upgraded(json.loads(path.read_bytes()) if path.exists() else empty)


def save(stored: Stored, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(stored, indent=1, allow_nan=False) + "\n")


def stale(stored: Stored, runs: Runs) -> dict[str, str]:
    """The runs that need measuring, each with the reason."""
    reasons: dict[str, str] = {}
    trainers: dict[int | None, str] = {}  # each cell's latest run that trained
    for name, run in runs.items():
        record = stored["records"].get(name)
        if change := fingerprints.moved(record, run) if record else "it is new":
            reasons[name] = change
        for key, old in record["settings"].items() if record else ():
            if isinstance(old, int | float) and run.settings.get(key, old) != old:
                reasons[name] = f"its {key} was {old}, and is {run.settings[key]}"
        if run.fingerprint["losses"]:
            trainers[run.cell] = name
        elif run.cell is not None and (trainer := trainers.get(run.cell)) in reasons:
            reasons.setdefault(name, f"it may score what {trainer!r} trained")
    return reasons


def follow_renames(stored: Stored, runs: Runs, donor: Stored, taken: Collection[str] = ()) -> None:
    """Give each new name the run of ``donor`` that behaves as it does, if there is just one.

    The runs in ``taken`` are still in use under their own names.
    """
    new = [name for name in runs if name not in stored["records"]]
    free = {name: record for name, record in donor["records"].items() if name not in taken}
    pairs = list(itertools.product(free, new))
    twins = [(old, name) for old, name in pairs if not fingerprints.moved(free[old], runs[name])]
    # Runs that are much alike can still be told apart on the machine that took both fingerprints.
    exact = [(a, b) for a, b in twins if fingerprints.is_exact(free[a], runs[b])]
    twins = exact or twins
    for old, name in twins:
        if old == name or sum(old == a or name == b for a, b in twins) == 1:
            for part in (part for part in PARTS if old in donor[part]):
                stored[part][name] = donor[part][old]
            print(f"kept {old!r} as {name!r}")


def this_commit() -> str:
    """The commit that is checked out, with a + if the package or a chapter has changed since."""
    git = ["git", "-C", str(notebooks.ROOT)]
    head = subprocess.run([*git, "rev-parse", "--short", "HEAD"], capture_output=True, text=True)
    code = ["contrastlab", "chapters", ":!contrastlab/lessons/results"]
    changed = subprocess.run([*git, "diff", "--quiet", "HEAD", "--", *code], capture_output=True)
    return head.stdout.strip() + "+" * changed.returncode if head.stdout else "?"


def keep(stored: Stored, name: str, seed: int, values: Mapping[str, Any]) -> None:
    arrays = {key: v for key, v in values.items() if isinstance(v, np.ndarray) and v.ndim}
    for key, array in arrays.items():  # as text, or each number would get its own line
        short = array.astype(float).round(2) if array.dtype.kind == "f" else array.astype(int)
        stored["arrays"].setdefault(name, {})[key] = json.dumps(
            short.tolist(), separators=(",", ":"), allow_nan=False
        )
    rounded = {key: round(float(v), 5) for key, v in values.items() if key not in arrays}
    stored["runs"][name][str(seed)] = rounded


def measure_missing(cells: list[NotebookNode], runs: Runs, stored: Stored, path: Path) -> None:
    """Make each seed that an unfinished run lacks, at full size."""
    names = [name for name in runs if stored["records"][name].get("unfinished")]
    scope: dict[str, Any] = {}
    for seed in itertools.count():
        only_sweeps = seed >= scope.get("STORED_SEEDS", SEEDS)
        if not names or (only_sweeps and (seed >= SWEEP_SEEDS or not scope["chapter"].sweeps)):
            break
        scope = {"__name__": "__main__"}
        missing = [name for name in names if str(seed) not in stored["runs"][name]]
        for number, cell in enumerate(cells):
            live = [name for name in missing if runs[name].cell == number and not only_sweeps]
            if live or "run" not in notebooks.tags(cell):
                notebooks.run_cell(cell, scope, preset="laptop", seed=seed, label=f"cell {number}")
            for name in live:
                keep(stored, name, seed, scope["chapter"].results[name])
                save(stored, path)
                print(f"{path.stem}: stored {name!r}, seed {seed}", flush=True)
        defined = scope["chapter"].sweeps if only_sweeps else notebooks.stored_only(scope)
        for name in (name for name in missing if name in defined):
            keep(stored, name, seed, defined[name]())
            save(stored, path)
            print(f"{path.stem}: stored {name!r}, seed {seed}", flush=True)
    for name in names:
        del stored["records"][name]["unfinished"]


def measure(
    cells: list[NotebookNode],
    path: Path,
    *,
    again: Sequence[str] = (),
    carry_over: bool = False,
    unchanged: Sequence[str] = (),
    moved_from: Path | None = None,
    dry_run: bool = False,
) -> dict[str, str]:
    """Bring ``path`` up to date with the runs that ``cells`` define. Return the stale ones."""
    stored, runs = read(path), fingerprints.take(cells)
    if unknown := {*again, *unchanged} - runs.keys():
        raise SystemExit(f"{path.stem} has no run named {unknown}")
    follow_renames(stored, runs, stored, taken=runs)
    if moved_from:
        follow_renames(stored, runs, read(moved_from))
    for name in runs.keys() & stored["records"].keys() if carry_over else ():
        stored["records"][name].setdefault("fingerprint", json.dumps(runs[name].fingerprint))
    for name in stored["records"].keys() & unchanged:
        stored["records"][name]["fingerprint"] = json.dumps(runs[name].fingerprint)
    reasons = stale(stored, runs) | dict.fromkeys(again, "you asked")
    machine = describe_machine()
    for name, record in stored["records"].items():
        if name in runs and record.get("unfinished") and record["machine"] != machine:
            reasons[name] = "another machine began it"
    for name, reason in reasons.items():
        print(f"{path.stem}: {name!r} is stale: {reason}", flush=True)
    if dry_run:
        return reasons

    origin = {"commit": this_commit(), "date": date.today().isoformat(), "machine": machine}
    for name in reasons:
        stored["runs"][name] = {}
        stored["arrays"].pop(name, None)
        fingerprint = json.dumps(runs[name].fingerprint)
        stored["records"][name] = origin | {"fingerprint": fingerprint, "unfinished": True}
    for name, run in runs.items():
        stored["records"][name] |= {"settings": run.settings, "live": run.cell is not None}
    for part in PARTS:  # in the chapter's order, and without the runs that it has dropped
        stored[part] = {name: stored[part][name] for name in runs if name in stored[part]}
    measure_missing(cells, runs, stored, path)
    save(stored, path)
    return reasons


def main() -> None:
    parser = notebooks.chapter_parser(__doc__)
    parser.add_argument("--dry-run", action="store_true", help="only say which runs are stale")
    parser.add_argument("--runs", nargs="+", default=(), help="measure these, stale or not")
    parser.add_argument(
        "--unchanged", nargs="+", default=(), help="keep these: only their smoke size has changed"
    )
    parser.add_argument("--moved-from", choices=list(notebooks.CHAPTERS), help="take its runs")
    parser.add_argument(
        "--carry-over", action="store_true", help="keep version 1's runs, as today's code's own"
    )
    arguments = parser.parse_args()
    os.environ.update(CONTRASTLAB_STRICT="1", MPLBACKEND="agg")
    for name in arguments.chapters:
        reasons = measure(
            notebooks.experiment_cells(notebooks.read(name)),
            notebooks.RESULTS / f"{name}.json",
            again=arguments.runs,
            carry_over=arguments.carry_over,
            unchanged=arguments.unchanged,
            moved_from=arguments.moved_from and notebooks.RESULTS / f"{arguments.moved_from}.json",
            dry_run=arguments.dry_run,
        )
        print(f"{name}: {len(reasons)} runs {'are' if arguments.dry_run else 'were'} stale")


if __name__ == "__main__":
    main()
