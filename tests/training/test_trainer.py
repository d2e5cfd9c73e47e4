import copy
import math
import multiprocessing
import signal
from pathlib import Path

import pytest
import torch
from helpers import IMAGE_METHODS, interrupt_at, same_state, tiny_method
from torch.utils._python_dispatch import TorchDispatchMode

import contrastlab as cl
from contrastlab.training.optimisers import build_optimiser
from contrastlab.training.updates import GuardedOptimiser

RUN = {"steps": 9, "batch_size": 24, "device": "cpu"}  # a little over two epochs


class Spy(cl.SimCLR):
    def __init__(self):
        super().__init__(cl.SmallCNN(widths=(8,), strides=(4,)))
        self.batches, self.epochs = [], 0

    def on_epoch_start(self, data):
        assert data.labels is None
        self.epochs += 1

    def forward(self, batch, progress):
        assert self.training and not multiprocessing.active_children()
        self.batches.append((batch, progress))
        return super().forward(batch, progress)


@pytest.mark.parametrize("name", IMAGE_METHODS)
def test_a_seed_repeats_exactly_and_leaves_the_global_generator_alone(small, name):
    state = torch.get_rng_state()
    methods = [tiny_method(name) for _ in range(3)]
    losses = [
        cl.train(method, small.train, seed=seed, **RUN)["loss"]
        for method, seed in zip(methods, [0, 0, 1], strict=True)
    ]
    assert losses[0] == losses[1] != losses[2]
    assert same_state(methods[0], methods[1])
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("name", IMAGE_METHODS)
def test_interrupt_save_load_and_resume_equals_an_unbroken_run(small, name, tmp_path):
    unbroken = tiny_method(name)
    expected = cl.train(unbroken, small.train, **RUN)

    broken = interrupt_at(tiny_method(name), 4)
    with pytest.raises(KeyboardInterrupt):
        cl.train(broken, small.train, **RUN)
    assert len(broken.run.history) == 5
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    cl.save_run(broken, tmp_path / "run.pt")
    loaded = tiny_method(name, seed=5)
    assert cl.load_run(loaded, tmp_path / "run.pt")["loss"] == expected["loss"][:5]

    for method in (broken, loaded):
        assert cl.train(method, small.train, resume=True, **RUN).curves == expected.curves
        assert same_state(method, unbroken)


def test_the_fused_optimiser_takes_plain_adamw_steps(small):
    ours, plain = tiny_method().double(), tiny_method().double()
    fused = build_optimiser("adamw", {0.01: list(ours.parameters())}, 0.01)
    guarded = GuardedOptimiser(fused, torch.device("cpu"), cl.History())
    optimiser = torch.optim.AdamW(plain.parameters(), 0.01)
    images = small.train[:16].floats().double()
    for _ in range(3):
        guarded.step({"loss": cl.nt_xent_loss(*ours.projector(images).chunk(2))}, 1)
        optimiser.zero_grad()
        cl.nt_xent_loss(*plain.projector(images).chunk(2)).backward()
        optimiser.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


def test_a_second_interrupt_acts_at_once(small):
    method = interrupt_at(interrupt_at(tiny_method(), 2), 2)
    with pytest.raises(KeyboardInterrupt):
        cl.train(method, small.train, **RUN)
    assert len(method.run.history) == 2


def test_resuming_checks_the_settings_and_can_extend_the_budget(small):
    method = tiny_method()
    with pytest.raises(ValueError, match="has no run"):
        cl.train(method, small.train, resume=True)
    cl.train(method, small.train, steps=3)
    with pytest.raises(ValueError, match="seed must stay 0"):
        cl.train(method, small.train, steps=5, seed=1, resume=True)
    with pytest.raises(ValueError, match="steps"):
        cl.train(method, small.train, steps=2, resume=True)
    assert len(cl.train(method, small.train, steps=5, resume=True)) == 5


def test_batches_are_unlabelled_and_cover_each_epoch(small):
    method = Spy()
    cl.train(method, small.train, **RUN)
    batches, progress = zip(*method.batches, strict=True)
    assert progress == tuple(step / 9 for step in range(9)) and method.epochs == 3
    assert sorted(torch.cat([batch.ids for batch in batches[:4]]).tolist()) == list(range(96))
    assert not torch.equal(batches[0].ids, batches[4].ids)
    assert all(batch.y is None for batch in batches)
    assert torch.equal(batches[0].x, small.train.images[batches[0].ids] / 255)


def test_methods_on_one_seed_see_the_same_batches(small):
    methods = Spy(), Spy()
    methods[1].augment = lambda x: x + 0 * torch.rand(1000).sum()  # other random draws
    for method in methods:
        cl.train(method, small.train, **RUN)
    first, second = ([batch.ids.tolist() for batch, _ in m.batches] for m in methods)
    assert first == second


@pytest.mark.parametrize("name", IMAGE_METHODS)
@pytest.mark.parametrize("size", [2, 5, 17])
def test_data_smaller_than_the_batch_or_with_one_left_over(small, name, size):
    method = tiny_method(name, **{"queue_size": None} if name in ("MoCo", "MoCHi") else {})
    history = cl.train(method, small.train[:size], steps=3, batch_size=16)
    assert len(history) == 3 and all(map(math.isfinite, history["loss"]))


@pytest.mark.parametrize("name", ["InvP", "MoCHi", "SPCL", "evaluation"])
def test_no_tensor_grows_with_the_square_of_the_data(name):
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            self.size = max(self.size, result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    sizes = []
    for count in (2000, 8000):
        images = torch.randint(256, (count, 3, 4, 4), dtype=torch.uint8)
        with Largest() as largest:
            split = cl.ImageSplit(images, torch.arange(count) % 2)
            if name == "evaluation":
                cl.evaluate_encoder(tiny_method().encoder, cl.ImageData(split, split, split, []))
            else:
                cl.train(tiny_method(name), split, steps=3, device="cpu")
        sizes.append(largest.size)
    assert 0 < sizes[1] <= 4 * sizes[0]


def test_snapshots_do_not_change_the_run(small):
    def snapshot(method):
        return method.projector(torch.rand(4, 3, 32, 32))

    plain, watched = tiny_method(), tiny_method()
    cl.train(plain, small.train, **RUN)
    history = cl.train(watched, small.train, snapshot=snapshot, snapshots=4, **RUN)
    assert list(history.snapshots) == [0, 1, 4, 9]
    assert not history.snapshots[9].requires_grad
    assert same_state(plain, watched)


@pytest.mark.parametrize(
    "loss_fn",
    [lambda a, b, temperature: a.sum() * math.nan, lambda a, b, temperature: (a * 0).sqrt().sum()],
    ids=["loss", "gradient"],
)
def test_a_non_finite_step_stops_before_it_spoils_the_weights(small, loss_fn):
    method = tiny_method(loss_fn=loss_fn)
    before = copy.deepcopy(dict(method.named_parameters()))
    with pytest.raises(FloatingPointError, match=r"step 1: .* not finite"):
        cl.train(method, small.train, **RUN)
    assert same_state(before, dict(method.named_parameters()))


def test_a_collapse_is_named(small):
    method = tiny_method(loss_fn=lambda a, b, temperature: cl.alignment(a, b))
    with pytest.warns(cl.CollapseWarning, match="collapsed"):
        assert cl.train(method, small.train, steps=80, batch_size=24, lr=0.05).collapsed
    assert not cl.train(tiny_method(), small.train, steps=80, batch_size=24).collapsed


def test_the_progress_bar_shows_and_can_be_hidden(small, capsys, monkeypatch):
    cl.train(tiny_method(), small.train, steps=1)
    assert capsys.readouterr() == ("", "")
    monkeypatch.delenv("CONTRASTLAB_PROGRESS")
    cl.train(tiny_method(), small.train, steps=1, progress=False)
    assert capsys.readouterr() == ("", "")
    cl.train(tiny_method(), small.train, steps=1)
    out, err = capsys.readouterr()
    assert "SimCLR" in out and not err


@pytest.mark.parametrize(
    "setting",
    [{"steps": 0}, {"steps": 2.5}, {"batch_size": 1}, {"lr": 0}, {"seed": -1}, {"device": "tpu"}],
)
def test_bad_training_settings_are_named(small, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        cl.train(tiny_method(), small.train, **setting)


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("SimCLR", {"temperature": 0}),
        ("SimCLR", {"out_dim": 0}),
        ("MoCo", {"momentum": 1.5}),
        ("MoCo", {"queue_size": 0}),
        ("DCL", {"tau_plus": 1}),
        ("DCL", {"positives": 0}),
        ("InvP", {"k": 0}),
        ("InvP", {"hops": 1.5}),
        ("InvP", {"lambda_inv": -1}),
        ("InvP", {"delay": 30}),
        ("MoCHi", {"n_hard": 0}),
        ("MoCHi", {"n_query": -1}),
        ("MoCHi", {"warm_up": 10}),
        ("SPCL", {"clusters": 0}),
        ("SPCL", {"gamma": -1}),
        ("CSI", {"shift": "twist"}),
        ("CSI", {"lambda_cls": math.nan}),
        ("HCL", {"c": 0}),
        ("HCL", {"max_norm": 0}),
        ("RoCL", {"epsilon": 8}),
        ("RHCL", {"attack_steps": -1}),
    ],
)
def test_bad_method_settings_are_named(name, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        tiny_method(name, **setting)


def test_other_mistakes_are_named(small):
    with pytest.raises(ValueError, match=r"such as data\.train"):
        cl.train(tiny_method(), small)
    with pytest.raises(ValueError, match="SupCon needs labels"):
        cl.train(tiny_method("SupCon"), cl.ImageSplit(small.train.images))
    with pytest.raises(ValueError, match="loss_fn must return one number"):
        cl.train(tiny_method(loss_fn=lambda a, b, temperature: a - b), small.train)


def test_resnet_trains(small):
    method = cl.SimCLR(cl.ResNet18())
    assert math.isfinite(cl.train(method, small.train, steps=1, batch_size=4).final())
    assert cl.embed(method.encoder, small.test[:2]).shape == (2, 512)


@pytest.mark.skipif(not (torch.cuda.is_available() or torch.mps.is_available()), reason="no GPU")
@pytest.mark.parametrize("name", IMAGE_METHODS)
def test_on_a_gpu(small, name):
    method = tiny_method(name)
    cl.train(method, small.train, steps=3)
    assert next(method.parameters()).device.type != "cpu"
    assert 0 <= cl.evaluate_encoder(method.encoder, small)["linear"] <= 1


@pytest.fixture(scope="module")
def untrained(scenes):
    return cl.evaluate_encoder(cl.SmallCNN(), scenes)["linear"]


@pytest.mark.learning
@pytest.mark.parametrize("name", sorted(set(IMAGE_METHODS) - {"LabelOracle", "InvP"}))
def test_the_defaults_lift_the_linear_probe_by_15_points(scenes, untrained, name):
    encoder, steps = cl.SmallCNN(), 450 if name in ("RoCL", "RHCL") else 300
    cl.train(getattr(cl, name)(encoder), scenes.train, steps=steps)
    assert cl.evaluate_encoder(encoder, scenes)["linear"] >= untrained + 0.15


@pytest.mark.learning
def test_invps_defaults_beat_both_controls(scenes, untrained):
    """InvP starts slowly: whether it has gained 15 points by now depends on the processor."""
    encoder = cl.SmallCNN()
    cl.train(cl.InvP(encoder), scenes.train, steps=450)
    pixels = cl.load_results("01_simclr").mean("raw pixels")
    assert cl.evaluate_encoder(encoder, scenes)["linear"] > max(untrained, pixels)


def test_the_guide_to_adding_a_paper_runs():
    guide = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    scope = {}
    exec(guide.split("```python")[1].split("```")[0], scope)
    assert len(scope["history"]) == 5 and scope["history"]["loss"][-1] < 0


@pytest.mark.parametrize("name", IMAGE_METHODS)
def test_an_encoder_that_is_held_still_does_not_move(small, name):
    encoder = cl.SmallCNN(widths=(4, 16), strides=(2, 2)).requires_grad_(False).eval()
    before = copy.deepcopy(encoder)
    method = getattr(cl, name)(encoder, **{"queue_size": 8} if name[:2] == "Mo" else {})
    cl.train(method, small.val, steps=2, batch_size=8)
    assert same_state(encoder, before) and method.head.training


def test_evaluation_mode_alone_freezes_nothing(small):
    method = cl.MoCo(cl.SmallCNN(widths=(4,), strides=(4,)).eval(), queue_size=8)
    cl.train(method, small.val, steps=1)
    assert all(part.training for part in method.modules())
    cl.train(method.eval(), small.val, steps=1)
    assert all(part.training for part in method.modules())


@pytest.mark.parametrize("name", IMAGE_METHODS)
def test_only_the_usual_loss_gets_the_usual_chance_line(small, name):
    usual = tiny_method(name)
    doubled = tiny_method(name, loss_fn=lambda *args, **kwargs: 2 * usual.loss_fn(*args, **kwargs))
    runs = [cl.train(m, small.train, steps=1, batch_size=8) for m in (usual, doubled)]
    assert ["chance" in history for history in runs] == [True, False]


def test_a_loss_with_no_value_on_equal_rows_has_no_chance_line(small):
    def standardised(a, b, temperature):
        return cl.nt_xent_loss(*((z - z.mean(dim=0)) / z.std(dim=0) for z in (a, b)))

    assert "chance" not in cl.train(tiny_method(loss_fn=standardised), small.val, steps=2)


def test_an_image_method_needs_neither_temperature_nor_loss(small, tmp_path):
    class Pull(cl.ImageMethod):
        def forward(self, batch, progress):
            return {"loss": cl.alignment(*self.project_views(batch.x))}

    method = Pull(cl.SmallCNN())
    cl.train(method, small.val, steps=2)
    cl.save_run(method, tmp_path / "run.pt")
    assert len(cl.load_run(Pull(cl.SmallCNN()), tmp_path / "run.pt")) == 2
