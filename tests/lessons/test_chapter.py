"""A chapter as a student uses it: cells changed, and run out of order."""

import json

import notebooks
import pytest
import torch

import contrastlab as cl
from contrastlab.core.runtime import describe_machine

SET_UP = "import contrastlab as cl\nchapter = cl.Chapter('x', seed=SEED)\nSTEPS = 500"
TRAIN = "chapter.run('SimCLR', trial, steps=STEPS, seed=SEED)"
CHECK = "chapter.check_against_stored()"


@pytest.fixture
def cell(monkeypatch, capsys, tmp_path):
    """Runs a cell of a reader's notebook, and returns what it printed."""
    monkeypatch.delenv("CONTRASTLAB_STRICT")
    for module in ("stored", "chapter"):
        monkeypatch.setattr(f"contrastlab.lessons.{module}.FOLDER", tmp_path)
    runs = {
        name: {str(s): {"linear": mean + s / 999, "knn": 0.5, "alignment": 1} for s in (-1, 0, 1)}
        for name, mean in {"SimCLR": 0.77, "untrained": 0.5}.items()
    }
    record = {"settings": {"steps": 500}, "machine": describe_machine(), "commit": "abc1234"}
    stored = {"version": 2, "runs": runs, "records": dict.fromkeys(runs, record)}
    (tmp_path / "x.json").write_text(json.dumps(stored))

    def run(source):
        exec(source, run.scope)
        return capsys.readouterr().out

    run.scope = {"SEED": 0, "trial": lambda steps, seed: (None, {"linear": 0.77 * steps / 500})}
    run(SET_UP)
    return run


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("", "Nothing was compared"),
        ("chapter.record('SimClr', {'linear': 0.1})", "no stored run is named 'SimClr'"),
        ("chapter.record('SimCLR', {'lineer': 0.1})", "none of the stored scores"),
    ],
)
def test_no_tick_for_a_comparison_that_was_not_made(cell, monkeypatch, record, cause):
    cell(record)
    printed = cell(CHECK)
    assert cause in printed and "✓" not in printed and "0 of 0" in cell("chapter.finish()")
    monkeypatch.setenv("CONTRASTLAB_STRICT", "1")
    with pytest.raises(cl.ClaimError):
        cell(CHECK)
    with pytest.raises(ValueError, match="true or false"):
        cell("chapter.claim('All is well.', (False for _ in range(3)))")


def test_other_settings_are_named_and_the_tally_stays_true(cell):
    claim = "chapter.claim('It learns.', chapter.results['SimCLR']['linear'] > 0.7)"
    printed = cell(f"STEPS = 40\n{TRAIN}\nSTEPS = 500\n{CHECK}\n{claim}")
    assert printed.count("steps = 40, unlike the book") == 2 and "✓" not in printed
    assert "SimCLR (steps = 40)" in cell("print(chapter.table(['linear']))")
    assert "0 of 1 claims held.\n✗ It learns." in cell("chapter.finish()")
    assert cell(f"{TRAIN}\n{CHECK}\n{claim}").count("✓") == 2
    assert "2 of 2" in cell("chapter.finish()")


def test_a_table_says_which_seed_made_each_row(cell):
    show = "print(chapter.table(['linear']))"
    assert "seed 7" in cell(f"SEED = 7\n{TRAIN}\n{show}")
    printed = cell(f"SEED = 0\nchapter.record('untrained', {{'linear': 0.5}})\n{show}")
    assert all(s in printed for s in ("mixed seeds", "SimCLR (seed = 7)", "untrained (seed = 0)"))


@pytest.mark.parametrize("use", ["gap('SimCLR', 'SimCLR')", "table(['linear'], ['SimCLR'])"])
def test_a_wiped_result_says_which_cell_to_run(cell, use):
    cell(TRAIN)
    cell(SET_UP)
    with pytest.raises(KeyError) as error:
        cell(f"chapter.{use}")
    assert "the cell that records 'SimCLR'" in error.value._render_traceback_()[0]


def test_a_chapter_of_your_own_shows_its_settings_and_guesses_no_unit(cell):
    mine = "chapter = cl.Chapter('mine')\nchapter.record('a', {'test': 2.8, 'knn': 0.5}, lr=0.1)"
    printed = cell(f"{mine}\nprint(chapter.table(['test', 'knn']))\nchapter.finish()")
    assert printed.splitlines()[1].split() == ["a", "(lr", "=", "0.1)", "2.80", "50.0"]
    assert "Stored" not in printed


def test_a_bug_in_the_readers_loss_is_a_mismatch_with_both_values(cell):
    chapter = cell.scope["chapter"]
    chapter.check_equal("Ours is right.", [torch.tensor(1.0), 2.5], [1.0, torch.tensor(2.25)])
    printed = cell("")
    assert "mismatch" in printed and "finding" not in printed
    assert "Yours gives 2.5; expected 2.25" in printed
    for wrong in (torch.ones(3), torch.tensor(torch.nan)):
        chapter.check_equal("Ours is right.", wrong, torch.tensor(1.0))
        assert "mismatch" in cell("")
    chapter.check_equal("Ours is right.", 1.001, 1.0, atol=0.01)
    assert cell("") == "✓ Ours is right.\n"


@pytest.mark.parametrize(
    ("seed", "device", "drop", "agrees"),
    [
        (0, "cpu", 0.035, False),
        (7, "cpu", 0.035, True),
        (7, "cpu", 0.1, False),
        (0, "cuda", 0.035, True),
        (0, "cuda", 0.1, False),
    ],
)
def test_a_new_sample_is_allowed_the_noise_of_all_the_runs(
    cell, monkeypatch, seed, device, drop, agrees
):
    monkeypatch.setattr("contrastlab.lessons.chapter.pick_device", lambda: torch.device(device))
    deviations = {"SimCLR": 0.001, "a": 0.015, "b": 0.01, "c": 0.01}  # SimCLR's is lucky
    runs = {
        n: {str(s): {"knn": 0.5 + (s - 1) * d} for s in range(3)} for n, d in deviations.items()
    }
    cell.scope["chapter"].stored = cl.StoredResults(runs, {})
    printed = cell(f"chapter.record('SimCLR', {{'knn': {0.5 - drop}}}, seed={seed})\n{CHECK}")
    assert printed.startswith("✓" if agrees else "✗")


@pytest.mark.parametrize(("score", "sign"), [(0.631, "✓"), (0.68, "✗")])
def test_seed_0_on_another_processor_is_not_drift(cell, score, sign):
    """This run's three seeds agree by luck. Another run shows how far rounding can move a score."""
    scores = {"SimCLR, class 0": [0.595, 0.597, 0.599], "CSI, class 0": [0.80, 0.83, 0.86]}
    runs = {n: {str(i): {"auroc": v} for i, v in enumerate(seeds)} for n, seeds in scores.items()}
    cell.scope["chapter"].stored = cl.StoredResults(runs, {})
    printed = cell(f"chapter.record('SimCLR, class 0', {{'auroc': {score}}})\n{CHECK}")
    assert printed.startswith(sign)


@pytest.mark.learning
@pytest.mark.parametrize("seed", [0, 7])
def test_a_drift_planted_in_the_package_is_caught_and_a_new_seed_is_not(monkeypatch, seed):
    monkeypatch.setenv("CONTRASTLAB_PRESET", "laptop")
    scope = {}
    for cell in notebooks.experiment_cells(notebooks.read("16_clinic")):
        if "run" not in notebooks.tags(cell):
            exec(cell.source.replace("SEED = 0", f"SEED = {seed}"), scope)
    exec("examine('SimCLR'); examine('MoCo'); chapter.check_against_stored()", scope)
    monkeypatch.setattr(cl.Augment, "recolour", lambda self, images: images)
    with pytest.raises(cl.ClaimError, match="SimCLR, knn"):
        exec("examine('SimCLR'); chapter.check_against_stored()", scope)


def test_every_recorded_value_is_compared_unless_it_is_exempt(cell):
    cell(
        "chapter.record('SimCLR', {'knn': chapter.stored.mean('SimCLR', 'knn')})\n"
        "chapter.results['SimCLR']['alignment'] = 999"
    )
    assert "SimCLR, alignment: 999.00 here" in cell(CHECK)
    assert cell("chapter.check_against_stored(exempt=['alignment'])").startswith("✓")


def test_the_tally_says_which_claims_are_about_stored_runs(cell):
    printed = cell("chapter.claim_gap('It wins.', 'SimCLR', 'untrained')\nchapter.finish()")
    assert "1 are about our stored runs" in printed and "No run of yours" in printed
    assert "at commit abc1234" in printed
