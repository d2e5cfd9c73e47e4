"""Stored runs are records: measured once, and stale only when what they compute changes."""

import json
import os
import shutil
import sys

import measure
import notebooks
import pytest
from helpers import run
from nbformat.v4 import new_code_cell

import contrastlab as cl

DEFINITIONS = """
import contrastlab as cl
chapter = cl.Chapter("x", preset=PRESET, seed=SEED)
STEPS = chapter.preset.steps(5)

def trial(name, temperature=0.2, steps=None):
    cl.noted(name, PRESET, SEED)
    method = cl.SimCLR(cl.MLP(4), temperature=temperature, augment=lambda x: x + x.roll(1, 1))
    history = cl.train(method, cl.exercises.random_rows(8, 4), steps=steps or STEPS, seed=SEED)
    return {"steps": len(history), "seed": SEED}
"""
VARIANT = "chapter.add_variant('cold', trial, 'cold', 0.1, chapter.preset.steps(6))"
LIVE = "chapter.run('live', trial, 'live', temperature=0.2, steps=STEPS)"


def cells_of(definitions=DEFINITIONS, variants=VARIANT, live=LIVE):
    sources = [("settings", ""), ("experiment", definitions), ("run", live)]
    sources.append(("experiment", variants))
    return [new_code_cell(code, metadata={"tags": [tag]}) for tag, code in sources]


@pytest.fixture
def book(tmp_path, monkeypatch):
    """Measures a tiny chapter, and returns the runs that it made at full size."""
    monkeypatch.setattr("contrastlab.lessons.stored.FOLDER", tmp_path)

    def noted(name, preset, seed):
        if preset == "laptop":
            if (name, seed) in measured.crashes:
                raise RuntimeError(measured.crashes.pop())
            measured.calls.append((name, seed))

    def measured(cells, name="x", **options):
        measured.calls = []
        measure.measure(cells, tmp_path / f"{name}.json", **options)
        return measured.calls

    measured.crashes, measured.path = [], tmp_path / "x.json"
    monkeypatch.setattr(cl, "noted", noted, raising=False)
    return measured


def seeds_of(*names):
    return [(name, seed) for seed in range(3) for name in names]


def test_a_run_is_a_record_and_is_measured_once(book):
    assert book(cells_of()) == seeds_of("live", "cold") and book(cells_of()) == []
    stored = cl.load_results("x")
    assert stored.values("live", "seed") == [0, 1, 2] and stored.mean("cold", "steps") == 6
    record = stored.records["live"]
    assert record["settings"] == {"temperature": 0.2, "steps": 5}
    assert all(part in stored.provenance() for part in (record["commit"], record["date"], "cpu"))


@pytest.mark.parametrize(
    ("edit", "moved"),
    [
        ({"variants": VARIANT.replace("0.1", "0.15")}, ["cold"]),
        ({"variants": VARIANT.replace("6", "7")}, ["cold"]),
        ({"definitions": DEFINITIONS.replace("steps(5)", "steps(7)")}, ["live"]),
        ({"live": LIVE.replace("0.2", "0.20001")}, ["live"]),
        ({"definitions": DEFINITIONS.replace('"seed":', '"new": 1, "seed":')}, ["live", "cold"]),
        ({"variants": f"{VARIANT}\nchapter.add_variant('more', trial, 'more', 1.0)"}, ["more"]),
        ({"definitions": DEFINITIONS.replace("method", "simclr")}, []),
        ({"variants": VARIANT.replace("'cold', trial", "'chilly', trial")}, []),
        ({"variants": ""}, []),
    ],
)
def test_only_the_runs_that_moved_are_measured_again(book, edit, moved):
    book(cells_of())
    assert book(cells_of(**edit)) == seeds_of(*moved)
    assert all(len(seeds) == 3 for seeds in cl.load_results("x").runs.values())


def test_a_second_score_of_one_training_goes_stale_with_it(book):
    live = f"{LIVE}\nchapter.record('whitened', {{'knn': 0.5}})"
    book(cells_of(live=live))
    reasons = measure.measure(cells_of(live=live.replace("0.2", "0.4")), book.path, dry_run=True)
    assert reasons.keys() == {"live", "whitened"}


def test_a_run_can_move_to_another_chapter_or_be_asked_for(book):
    book(cells_of())
    assert book(cells_of(live=""), "y", moved_from=book.path) == []
    assert cl.load_results("y").runs == {"cold": cl.load_results("x").runs["cold"]}
    assert book(cells_of(), again=["cold"]) == seeds_of("cold")
    with pytest.raises(SystemExit, match="no run named"):
        book(cells_of(), again=["clod"])


def test_a_run_is_kept_when_only_its_smoke_size_has_changed(book):
    book(cells_of())
    smaller = cells_of(DEFINITIONS.replace("(8, 4)", "(6 if PRESET == 'smoke' else 8, 4)"))
    assert book(smaller, unchanged=["cold"]) == seeds_of("live") and book(smaller) == []


@pytest.mark.parametrize("same_machine", [True, False])
def test_measuring_carries_on_after_a_crash_but_not_on_another_machine(
    book, monkeypatch, same_machine
):
    book.crashes.append(("cold", 1))
    with pytest.raises(RuntimeError):
        book(cells_of())
    assert "unfinished" in book.path.read_text()
    if not same_machine:
        monkeypatch.setattr(measure, "describe_machine", lambda: {"processor": "another"})
    assert book(cells_of()) == seeds_of("live", "cold")[3 * same_machine :]
    assert "unfinished" not in book.path.read_text()


def test_version_2_opens_whole(book):
    shutil.copy(notebooks.ROOT / "tests/formats/results_v2.json", book.path)
    old, stored = json.loads(book.path.read_bytes()), cl.load_results("x")
    assert (stored.runs, stored.records) == (old["runs"], old["records"])


def test_version_1_opens_whole_and_is_carried_over_without_measuring(book):
    shutil.copy(notebooks.ROOT / "tests/formats/results_v1.json", book.path)
    old, stored = json.loads(book.path.read_bytes()), cl.load_results("x")
    assert (stored.runs, stored.machine) == (old["runs"], old["machine"])
    assert all(record["settings"] == old["settings"] for record in stored.records.values())
    variants = "\n".join(f"chapter.add_variant({name!r}, trial, 'old')" for name in old["runs"])
    cells = cells_of(variants=variants, live="")
    assert measure.measure(cells, book.path, dry_run=True).keys() == old["runs"].keys()
    assert book(cells, carry_over=True) == book(cells) == []
    assert cl.load_results("x").runs == old["runs"]


def test_sweeps_get_five_seeds_and_a_run_can_keep_an_array(book):
    variants = """
import numpy as np
chapter.add_variant("map", lambda: {"linear": SEED} | ({} if SEED else {"map": np.eye(2) / 3}))
def run(name, value): return {"linear": len(name) * value + SEED}
chapter.add_sweep(run, ["a", "b, τ = 1"], "size", [0.5, 2])
"""
    book(cells_of(variants=variants, live=""))
    stored = cl.load_results("x")
    assert stored.values("map") == [0, 1, 2]
    assert stored.arrays["map"]["map"].tolist() == [[0.33, 0], [0, 0.33]]
    assert stored.sweep("size", "linear") == {
        "a": {0.5: [0.5, 1.5, 2.5, 3.5, 4.5], 2: [2, 3, 4, 5, 6]},
        "b, τ = 1": {0.5: [4, 5, 6, 7, 8], 2: [16, 17, 18, 19, 20]},
    }
    with pytest.raises(ValueError, match="τ = value"):
        stored.sweep("τ", "linear")


def test_the_hash_of_outputs_follows_code_but_not_comments_or_names():
    def digest(source):
        return notebooks.code_hash([new_code_cell(source)])

    assert digest("f(1, x='a')") == digest('f(\n  1,  # one\n  x="a",\n)')
    assert digest("def f(): return 1\na = f()") == digest("def g():\n 'One.'\n return 1\nb = g()")
    assert digest("a = b = 1\nf(a)") != digest("a = b = 1\nf(b)")
    assert len({digest(s) for s in ("f(1)", "f(2)", "f(0)", "f(None)", "f('1')", "g(1)")}) == 6


def stale_in_a_copy(folder, replacements):
    """The stale runs of the chapter on DCL, in a copy of the book with some text replaced."""
    for part in ("contrastlab", "scripts/authoring"):
        shutil.copytree(notebooks.ROOT / part, folder / part)
    (folder / "chapters").mkdir()
    shutil.copy(notebooks.CHAPTERS["06_dcl"], folder / "chapters")
    paths = [*folder.glob("contrastlab/**/*.py"), *folder.glob("chapters/*")]
    for old, new in replacements.items():
        texts = {path: text for path in paths if old in (text := path.read_text("utf-8"))}
        assert texts, old
        for path, text in texts.items():
            path.write_text(text.replace(old, new), "utf-8")
    command = sys.executable, folder / "scripts/authoring/measure.py", "06_dcl", "--dry-run"
    printed = run(*command, env=os.environ | {"PYTHONPATH": str(folder), "PYTHONUTF8": "1"})
    return {line.split("'")[1] for line in printed.splitlines() if " is stale: " in line}


@pytest.mark.stored
def test_negating_nt_xent_makes_stale_the_runs_that_use_it_and_no_others(tmp_path):
    line = "return F.cross_entropy(logits, positive)"
    users = {name for name in cl.load_results("06_dcl").runs if name.startswith(("SimCLR", "bias"))}
    assert 0 < len(users) < len(cl.load_results("06_dcl").runs)
    assert stale_in_a_copy(tmp_path, {line: line.replace("return ", "return -")}) == users


@pytest.mark.stored
def test_a_rename_or_a_docstring_makes_nothing_stale(tmp_path):
    edits = {
        "cosine_logits": "scaled_cosines",
        "Cross-entropy for finding each row's positive": "The loss for finding a row's positive",
        "MyDCL": "OurDCL",
        "Train a method from the usual start.": "Train one method.",
    }
    assert stale_in_a_copy(tmp_path, edits) == set()


@pytest.mark.stored
@pytest.mark.parametrize("name", [name for name in notebooks.CHAPTERS if name != "06_dcl"])
def test_no_stored_run_is_stale(name, nothing_twice):
    """The chapter on DCL is checked by the test above."""
    cells, path = (
        notebooks.experiment_cells(notebooks.read(name)),
        notebooks.RESULTS / f"{name}.json",
    )
    runs, stored = measure.fingerprints.take(cells), measure.read(path)
    assert measure.stale(stored, runs) == {}, f"run: make chapters CHAPTERS={name}"
    assert {n: run.settings for n, run in runs.items()} == {
        n: record["settings"] for n, record in stored["records"].items()
    }
