"""A run carries on only as it began."""

import random
import sys

import pytest
from helpers import interrupt_at, tiny_method
from IPython.core.interactiveshell import InteractiveShell
from torchvision.transforms import v2
from traitlets.config import Config

import contrastlab as cl

RUN = {"batch_size": 8, "device": "cpu"}


def scaled_by(factor):
    return lambda a, b, temperature: factor * cl.nt_xent_loss(a, b)


@pytest.fixture
def resume(tmp_path):
    def saved_and_resumed(first, data, second, other_data):
        cl.train(first, data, steps=1, **RUN)
        cl.save_run(first, tmp_path / "run.pt")
        cl.load_run(second, tmp_path / "run.pt")
        return cl.train(second, other_data, steps=2, resume=True, **RUN)

    return saved_and_resumed


@pytest.mark.parametrize(
    ("name", "make", "other"),
    [
        ("loss_fn", lambda: cl.nt_xent_loss, scaled_by(2)),
        ("augment", lambda: cl.Augment(crop=0.3), cl.Augment()),
        ("augment", lambda: v2.RandomRotation(5), cl.Augment()),
    ],
)
def test_another_function_is_refused_and_an_equal_one_is_not(small, resume, name, make, other):
    def method(function):
        return tiny_method(**{name: function})

    assert len(resume(method(make()), small.val, method(make()), small.val)) == 2
    with pytest.raises(ValueError, match=f"(to resume, .*|saved with ){name}"):
        resume(method(make()), small.val, method(other), small.val)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x, y: (x.flip(0), y), "data must stay"),
        (lambda x, y: (x[..., ::2, ::2], y), "shape of an example"),
        (lambda x, y: (x, y.roll(1)), "labels"),
    ],
)
def test_other_data_of_the_same_length_is_refused(small, resume, change, cause):
    data = small.val.floats(), small.val.labels
    with pytest.raises(ValueError, match=cause):
        resume(tiny_method("SupCon"), data, tiny_method("SupCon"), change(*data))
    rounded = data[0] + 1e-6, data[1]
    assert len(resume(tiny_method("SupCon"), data, tiny_method("SupCon"), rounded)) == 2


def test_a_dataset_with_draws_of_its_own_and_a_loss_that_counts_still_resume(small, resume):
    class Noisy:
        def __len__(self):
            return 16

        def __getitem__(self, row):
            return small.val[row : row + 1].floats()[0] * random.random()

    calls = 0

    def counting(a, b, temperature):
        nonlocal calls
        calls += 1
        return cl.nt_xent_loss(a, b)

    first, second = (tiny_method(loss_fn=counting) for _ in range(2))
    assert len(resume(first, Noisy(), second, Noisy())) == 2


@pytest.fixture
def stop(small, monkeypatch):
    """Runs a cell that gets stopped, and returns what the notebook shows."""
    monkeypatch.setenv("CONTRASTLAB_DEVICE", "cpu")  # a GPU fills the history late
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it
    shell, shown = InteractiveShell(config=Config({"HistoryManager": {"enabled": False}})), []
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    shell._showtraceback = lambda kind, error, lines: shown.append("\n".join(lines))
    shell.push({"cl": cl, "data": small.val, "build": lambda: interrupt_at(tiny_method(), 1)})

    def run(source):
        assert not shell.run_cell(f"chapter = cl.Chapter('x')\n{source}").success
        return shown[-1]

    run.shell = shell
    return run


def test_stop_gives_only_advice_that_works(stop):
    advice = stop("mine = build()\ncl.train(mine, data, steps=3)")
    assert "after step 2 of 3" in advice and "build a new one" in advice and "resume=True" in advice
    assert stop.shell.run_cell("len(cl.train(mine, data, steps=3, resume=True))").result == 3
    assert stop("raise KeyboardInterrupt") == "Stopped. What the cell had changed stays changed."
