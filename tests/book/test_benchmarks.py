"""The benchmarks run, and their arithmetic is right. No test here judges a speed."""

import importlib
import json
import re
import subprocess
import sys
import time
from dataclasses import asdict

import numpy as np
import pytest
from helpers import run, same_state
from notebooks import ROOT

import contrastlab as cl
from contrastlab.lessons.photographs import load_benchmark

FOLDER = ROOT / "benchmarks"


def test_ratios_are_taken_within_rounds_after_a_warm_up(monkeypatch, capsys):
    monkeypatch.syspath_prepend(FOLDER)
    timing = importlib.import_module("timing")
    fast, slow = iter([99, 1, 2, 4]), iter([99, 3, 4, 16])
    seconds = timing.interleave({"fast": fast.__next__, "slow": slow.__next__}, 3)
    timing.report("title", seconds, "fast", images=8)
    assert "| slow | 2 | 3.00 (2.00 to 4.00) |" in capsys.readouterr().out


def test_the_docs_quote_the_stored_run_on_photographs():
    curves = load_benchmark()["curves"]
    text = (ROOT / "docs/measurements.md").read_text("utf-8")
    assert all(f"{points[-1]['test']:.1%}" in text for points in curves.values())


@pytest.mark.parametrize("name", ["laptop", "gpu", "race"])
def test_each_long_runs_record_is_of_todays_recipe_and_the_docs_quote_it(monkeypatch, name):
    monkeypatch.syspath_prepend(FOLDER)
    recipe, steps, _ = importlib.import_module("long_run").RUNS[name]
    bundled = ROOT / "contrastlab/lessons/long_run.json"
    record = json.loads(
        (bundled if name == "gpu" else FOLDER / f"records/{name}.json").read_bytes()
    )
    assert record["recipe"].items() <= json.loads(json.dumps(asdict(recipe))).items()
    assert record["steps"] == steps
    seconds, text = record["seconds"], (ROOT / "docs/measurements.md").read_text("utf-8")
    assert (f"{seconds / 60:.0f} minutes" if name == "laptop" else f"{seconds} seconds") in text
    for scores in record["scores"].values():
        assert " | ".join(f"{scores[m]:.1%}" for m in ("knn", "majority", "linear")) in text


def test_the_readme_quotes_the_bundled_encoder_and_the_laptops_run():
    record, text = load_benchmark("long_run"), (ROOT / "README.md").read_text("utf-8")
    assert f"{record['seconds']} seconds" in text
    assert all(f"{scores['knn']:.1%}" in text for scores in record["scores"].values())
    laptop = json.loads((FOLDER / "records/laptop.json").read_bytes())
    assert f"{laptop['seconds'] / 60:.0f} minutes" in text
    assert f"{laptop['scores']['whitened']['knn']:.1%}" in text


@pytest.mark.bench
@pytest.mark.parametrize(
    ("command", "row"),
    [
        ("training.py --rounds 1 --only small_cnn choices importing", "| lightly, workers: 0"),
        ("augmentation.py --rounds 1", "| kornia |"),
        ("methods.py --rounds 1", "| SPCL |"),
        ("scaling.py --count 200 --only evaluate_encoder", "| evaluate_encoder |"),
        ("training.py --rounds 1 --only busy", "| one thread, busy |"),
        ("probe.py --only features", "| scikit-learn |"),
        ("figures.py --frames 3", "| disk |"),
        ("folders.py --count 50", "50 JPEGs"),
        ("transfer.py --rounds 1 --only the_rest", "| few_labels"),
        ("retrieval.py --count 50", "50 queries"),
    ],
)
def test_each_benchmark_runs(command, row):
    assert row in run(sys.executable, *command.split(), cwd=FOLDER)


@pytest.fixture
def made(scenes, tmp_path):
    arrays = {}
    for name, split in {"train": scenes.train[:400], "test": scenes.test[:100]}.items():
        arrays |= {f"{name}_x": split.images.permute(0, 2, 3, 1), f"{name}_y": split.labels}
    np.savez(tmp_path / "made.npz", **arrays)
    return tmp_path / "made.npz"


@pytest.mark.bench
def test_the_long_run_carries_on_after_a_kill_and_ends_as_an_unbroken_one(made, tmp_path):
    command = [sys.executable, FOLDER / "long_run.py", "--data", made, "--steps", "8", "--output"]
    run(*command, tmp_path / "whole")
    with subprocess.Popen([*command, tmp_path / "killed"]) as process:
        checkpoint, sizes = tmp_path / "killed/laptop_8_steps/checkpoint.pt", set()
        while len(sizes) < 2 and process.poll() is None:  # it grows with the first step
            sizes |= {checkpoint.stat().st_size} if checkpoint.exists() else set()
            time.sleep(0.02)
        process.kill()
    assert re.search("Carrying on from step [1-7] of 8", run(*command, tmp_path / "killed"))
    files = (tmp_path / name / "laptop_8_steps/cifar10_encoder.pt" for name in ("whole", "killed"))
    assert same_state(*(cl.load_encoder(path)[0] for path in files))


@pytest.mark.bench
def test_the_study_of_labels_makes_every_stored_run(tmp_path):
    run(sys.executable, FOLDER / "labels.py", "--smoke", "--output", tmp_path)
    made, stored = (
        json.loads((tmp_path / "smoke/labels.json").read_bytes()),
        load_benchmark("labels"),
    )
    assert all(made[part].keys() == stored[part].keys() for part in ("runs", "tuning"))


@pytest.mark.bench
def test_part_of_the_study_of_labels_can_be_made_again(tmp_path):
    only = "long run, linear probe"
    run(sys.executable, FOLDER / "labels.py", "--smoke", "--output", tmp_path, "--only", only)
    made, stored = (
        json.loads((tmp_path / "smoke/labels.json").read_bytes()),
        load_benchmark("labels"),
    )
    for part in ("runs", "tuning"):
        assert all((made[part][k] != v) == k.startswith(only) for k, v in stored[part].items())


@pytest.mark.bench
def test_the_race_trains_on_the_validation_images_too(made, tmp_path):
    options = ["--run", "race", "--steps", "1", "--data", made, "--output", tmp_path]
    run(sys.executable, FOLDER / "long_run.py", *options)
    record, data = (
        json.loads((tmp_path / "race_1_steps/long_run.json").read_bytes()),
        cl.load_images(made),
    )
    assert record["images"] == len(data.train) + len(data.val)
    assert "validation" not in record["scores"]["plain"]


@pytest.mark.bench
def test_every_recipe_draws_a_curve_from_a_generated_file(made, tmp_path):
    command = [sys.executable, FOLDER / "photographs.py", "--output", tmp_path, "--minutes", "0.05"]
    assert "| without Muon |" in run(*command, "--data", made)
    curves = json.loads((tmp_path / "cifar10.json").read_bytes())["curves"]
    assert {"fast recipe", "cl.train", "lightly"} < set(curves)
    assert (tmp_path / "cifar10.png").exists()
    for *earlier, last in curves.values():
        assert last["steps"] > 0 and 0 < last["test"] <= 1
        assert not any("test" in point for point in earlier)

    refused = subprocess.run([*command, "--data", "gone.npz"], capture_output=True, text=True)
    assert refused.returncode == 2 and "gone.npz was not found" in refused.stderr
