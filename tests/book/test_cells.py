"""Cells as students use them: changed, run out of order, and copied to another notebook."""

import ast
import re

import fingerprints
import notebooks
import pytest
from nbformat.v4 import new_code_cell

import contrastlab as cl

PAPERS = [name for name in notebooks.CHAPTERS if "03" <= name < "12"]
every_chapter = pytest.mark.parametrize("name", notebooks.CHAPTERS)


def statements(name):
    cells = notebooks.code_cells(notebooks.read(name))
    return [statement for cell in cells for statement in ast.parse(cell.source).body]


def names_in(*nodes):
    return {n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name)}


@every_chapter
def test_no_definition_keeps_an_old_value(name):
    """A default argument, a class attribute or a cache would outlive a change to a variable."""
    body = statements(name)
    variables = names_in(*(t for s in body if isinstance(s, ast.Assign) for t in s.targets))
    for node in (n for statement in body for n in ast.walk(statement)):
        kept = []
        if isinstance(node, ast.FunctionDef):
            kept = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
            kept += node.body * any("cache" in ast.unparse(d) for d in node.decorator_list)
            own = {a.arg for a in node.args.args} if node.decorator_list else set()
            assert not (names_in(*kept) - own) & variables, f"{node.name} keeps an old value"
        elif isinstance(node, ast.ClassDef):
            kept = [s.value for s in node.body if isinstance(s, ast.Assign)]
            assert not names_in(*kept) & variables, f"{node.name} keeps an old value"


def with_other_values(settings):
    """The settings cell, with each number but the seed changed a little."""

    def change(match):
        value = ast.literal_eval(match[2])
        return f"{match[1]}{value + 1 if isinstance(value, int) else 0.75 * value}"

    source = re.sub(r"(?m)^((?!SEED|STORED_SEEDS)[A-Z_]+ = )([\d.e-]+)", change, settings.source)
    return new_code_cell(source, metadata=settings.metadata)


@pytest.mark.stored
@every_chapter
def test_a_changed_setting_reaches_a_training_cell_that_is_run_alone(name, nothing_twice):
    settings, *rest = notebooks.experiment_cells(notebooks.read(name))
    training = [cell for cell in rest if "run" in notebooks.tags(cell)]
    definitions = [cell for cell in rest if cell not in training]
    changed, book = with_other_values(settings), cl.load_results(name).records
    if changed.source == settings.source:
        return  # the seed is its only number, which the test below follows
    afresh = fingerprints.take([changed, *rest], only_live=True)
    alone = fingerprints.take([settings, *definitions, changed, *training], only_live=True)
    assert afresh.keys() == alone.keys()
    for run in alone:
        assert alone[run].fingerprint == afresh[run].fingerprint, f"{run} kept an old value"
        assert alone[run].settings == afresh[run].settings
        if run in book and fingerprints.moved(book[run], alone[run]):
            assert alone[run].settings != book[run]["settings"], f"{run} hides what changed"


@every_chapter
def test_a_run_that_trains_is_labelled_with_its_own_seed(name):
    records = cl.load_results(name).records
    live = [r for r in records.values() if r["live"] and '"losses": [[' in r["fingerprint"]]
    assert all("seed" in record["settings"] for record in live)


@every_chapter
def test_every_name_comes_through_cl(name):
    for node in (n for statement in statements(name) for n in ast.walk(statement)):
        assert not (isinstance(node, ast.ImportFrom) and node.module.startswith("contrastlab"))
        assert not (isinstance(node, ast.Import) and "contrastlab." in ast.unparse(node))


@every_chapter
def test_no_tie_has_a_margin_above_two_points(name):
    for node in (n for statement in statements(name) for n in ast.walk(statement)):
        if isinstance(node, ast.keyword) and node.arg == "within":
            assert ast.literal_eval(node.value) <= 0.02


@pytest.mark.filterwarnings("ignore::contrastlab.CollapseWarning")
@pytest.mark.parametrize("name", PAPERS)
def test_the_cell_to_take_with_you_runs_in_a_blank_notebook(
    name, monkeypatch, capsys, nothing_twice
):
    prose = "\n".join(c.source for c in notebooks.read(name).cells if c.cell_type == "markdown")
    assert "\n## What the paper reported\n" in prose
    code = re.search(r"## Take it with you\n.*?```python\n(.*?)```", prose, re.DOTALL)[1]
    smoke, train, trained = cl.Preset("smoke"), cl.train, []

    def train_briefly(method, data, **options):
        trained.append(type(method))
        return train(method, data, **options | {"steps": 2})

    images = smoke.images()
    monkeypatch.setattr(cl, "train", train_briefly)
    monkeypatch.setattr("contrastlab.evaluation.speech_probes.PROBE_FRAMES", 500)
    monkeypatch.setattr(cl, "load_images", lambda *_, **__: images)
    exec(code.replace(cl.Preset().language_model, smoke.language_model), {"__name__": "__main__"})
    assert any(kind.__name__.lower() in name.replace("robust_hcl", "rocl") for kind in trained)
    assert len(re.findall(r"\d\.\d", capsys.readouterr().out)) >= 2, "it prints both scores"
