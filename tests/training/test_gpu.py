"""What the GPU path promises, as far as a CPU can check it. See pretend_gpu.py."""

import copy
import math

import matplotlib.pyplot as plt
import notebooks
import pretend_gpu
import pytest
import torch
from helpers import IMAGE_METHODS, interrupt_at, same_state, tiny_method

import contrastlab as cl
from contrastlab.core.runtime import describe_machine
from contrastlab.training.optimisers import build_optimiser
from contrastlab.training.precision import half_type
from contrastlab.training.updates import READ_EVERY, GuardedOptimiser

RUN = {"steps": 9, "batch_size": 24, "device": "cpu"}


@pytest.fixture
def gpu(monkeypatch):
    with pretend_gpu.plug_in(monkeypatch) as mode:
        yield mode


@pytest.fixture
def ahead(monkeypatch):
    """Let the CPU read its numbers late, and scale its losses, as CUDA does."""
    monkeypatch.setattr("contrastlab.training.updates.runs_ahead", lambda device: True)


def test_the_stand_in_objects_where_a_gpu_would(gpu):
    there = torch.ones(3).to(pretend_gpu.DEVICE)
    with pytest.raises(RuntimeError, match="two devices"):
        there[1:] * 2 + torch.ones(2)
    with pytest.raises(TypeError, match="NumPy"):
        there.numpy()
    assert there.sum() > 0 and there[there > 0].cpu().numpy().sum() == 3
    assert gpu.waits == ["to", "__bool__", "__getitem__", "cpu"]


@pytest.mark.parametrize("name", IMAGE_METHODS)
def test_no_step_makes_the_gpu_wait(small, gpu, name):
    method, counts = tiny_method(name), []
    method.register_forward_pre_hook(lambda *_: counts.append(len(gpu.waits)))
    cl.train(method, small.train, steps=8, batch_size=8)  # within one epoch
    assert method.head[0].weight.device == pretend_gpu.DEVICE
    assert gpu.waits[counts[1] : counts[-1]] == []  # the first step copies a few constants
    assert "item" in gpu.waits[counts[-1] :] and len(method.run.history) == 8
    assert 0 <= cl.evaluate_encoder(method.encoder, small)["linear"] <= 1


def test_reading_late_changes_no_number_even_after_an_interrupt(small, monkeypatch):
    run = RUN | {"steps": 2 * READ_EVERY + 3}
    expected = cl.train(tiny_method(), small.train, **run)
    monkeypatch.setattr("contrastlab.training.updates.runs_ahead", lambda device: True)
    method = interrupt_at(tiny_method(), READ_EVERY)
    with pytest.raises(KeyboardInterrupt):
        cl.train(method, small.train, **run)
    assert len(method.run.history) == READ_EVERY + 1
    assert cl.train(method, small.train, resume=True, **run).curves == expected.curves


@pytest.mark.parametrize(
    "loss_fn",
    [lambda a, b, temperature: a.sum() * math.nan, lambda a, b, temperature: (a * 0).sqrt().sum()],
    ids=["loss", "gradient"],
)
@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_bad_step_read_late_has_not_spoilt_the_weights(small, ahead, loss_fn, optimizer):
    method = tiny_method(loss_fn=loss_fn)
    before = copy.deepcopy(dict(method.named_parameters()))
    with pytest.raises(FloatingPointError, match=r"not finite.*mixed_precision=False"):
        cl.train(method, small.train, **RUN | {"steps": 100}, optimizer=optimizer)
    assert same_state(before, dict(method.named_parameters()))
    assert len(method.run.history) <= READ_EVERY


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["SimCLR", "MoCo", "RHCL"])
def test_mixed_precision_touches_only_the_encoder_in_training(
    small, ahead, monkeypatch, name, dtype
):
    monkeypatch.setattr("contrastlab.training.trainer.half_type", lambda device: dtype)
    exact = cl.train(tiny_method(name), small.train, **RUN)  # a CPU must be asked
    method, seen = tiny_method(name), set()
    for layer in (method.encoder.layers[0], method.head[0]):
        layer.register_forward_hook(lambda m, _, out: seen.add((out.ndim, m.training, out.dtype)))
    mixed = cl.train(method, small.train, mixed_precision=True, **RUN)
    assert {case for case in seen if case[2] != torch.float32} == {(4, True, dtype)}
    assert mixed["loss"] != exact["loss"] and mixed["loss"] == pytest.approx(exact["loss"], rel=0.1)
    assert method.encoder.training_dtype is None


def test_muon_skips_a_bad_step_by_itself_and_carries_on_as_if_it_had_not_come(ahead, monkeypatch):
    monkeypatch.delattr(torch.GradScaler, "_maybe_opt_step")  # this is what makes a GPU wait
    start, x = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 4)), torch.randn(8, 3)

    def trained(factors):
        network = copy.deepcopy(start)
        muon = build_optimiser("muon", {0.1: list(network.parameters())}, 0.1)
        guarded = GuardedOptimiser(muon, torch.device("cpu"), cl.History())
        for factor in factors:
            guarded.step({"loss": factor * network(x).square().mean()}, 1)
        return network

    assert same_state(trained([1, math.inf, 1]), trained([1, 1]))
    assert not same_state(trained([1, 1]), trained([1]))


def test_the_record_of_a_machine_names_its_card(monkeypatch):
    monkeypatch.setattr("contrastlab.core.runtime.pick_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Tesla T4")
    assert describe_machine()["device"] == "Tesla T4"


def test_sgd_survives_a_skipped_first_step_and_is_never_fused(ahead):
    layer, cpu = torch.nn.Linear(2, 1), torch.device("cpu")
    saved = torch.optim.SGD(layer.parameters(), momentum=0.9, fused=True).state_dict()
    for state in (None, saved):
        guarded = GuardedOptimiser(
            build_optimiser("sgd", {0.1: list(layer.parameters())}, 0), cpu, cl.History(), state
        )
        guarded.step({"loss": layer.weight.sum() * math.inf}, 1)
        assert not guarded.optimiser.state  # no momentum, rather than one that was never filled
        before = layer.bias.item()
        guarded.step({"loss": layer.bias.sum()}, 1)
        assert layer.bias.item() == pytest.approx(before - 0.1, abs=0.001)


@pytest.mark.parametrize(
    ("card", "capability", "dtype"),
    [
        ("NVIDIA GeForce GTX 1060", (6, 1), None),
        ("NVIDIA GeForce GTX 1660 Ti", (7, 5), None),
        ("Quadro T1000", (7, 5), None),
        ("Tesla T4", (7, 5), torch.float16),
        ("NVIDIA H100", (9, 0), torch.bfloat16),
    ],
)
def test_only_hardware_built_for_it_gets_16_bits(monkeypatch, card, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: card)
    assert half_type(torch.device("cuda")) == dtype


@pytest.mark.parametrize(("circuits", "dtype"), [(True, torch.bfloat16), (False, None)])
def test_a_cpu_gets_16_bits_only_with_the_circuits(monkeypatch, circuits, dtype):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: circuits)
    assert half_type(torch.device("cpu")) == dtype


def test_a_probe_on_a_gpu_refuses_nan_features(gpu):
    x, y = torch.full((4, 2), math.nan).to(pretend_gpu.DEVICE), torch.arange(4)
    with pytest.raises(ValueError, match="NaN"):
        cl.knn_probe(x, y, x, y)


@pytest.mark.gpu_preset
@pytest.mark.filterwarnings("ignore")  # after two steps, runs may well collapse
@pytest.mark.parametrize("name", notebooks.CHAPTERS)
def test_every_chapter_runs_with_the_gpu_preset(monkeypatch, tmp_path, scenes, name):
    monkeypatch.setenv("CONTRASTLAB_PRESET", "gpu")
    monkeypatch.delenv("CONTRASTLAB_STRICT")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    pretend_gpu.shrink_the_gpu_preset(monkeypatch, scenes)
    scope, views, run = {"__name__": "__main__"}, set(), cl.Chapter.run

    def noting_views(*args, **settings):
        result = run(*args, **settings)
        methods = result if isinstance(result, tuple) else ()
        views.update(
            m.augment for m in methods if isinstance(m, cl.Method) and "augment" in vars(m)
        )
        return result

    monkeypatch.setattr(cl.Chapter, "run", noting_views)
    with pretend_gpu.plug_in(monkeypatch) as gpu:
        for number, cell in enumerate(notebooks.code_cells(notebooks.read(name))):
            source = cell.source.replace("else 3000", "else 100")  # the sample folder's images
            exec(compile(source, f"{name}, code cell {number}", "exec"), scope)
    assert scope["chapter"].preset.name == "gpu" and scope["chapter"].results and gpu.waits
    assert not views & {cl.Augment(), cl.Augment(flip=0)}, "these are the scenes' views"
