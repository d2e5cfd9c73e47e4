"""How fast SimCLR trains: against lightly, against the limit, and with other choices."""

import os
import statistics
import subprocess
import sys
from functools import partial

import torch
from lightly_pipeline import BATCH, CORES, SHARES, Pipeline
from timing import Contender, interleave, now, ratios, repeated, report, run_parts, summary
from torch import nn

import contrastlab as cl
from contrastlab.core.runtime import pick_device
from contrastlab.training.precision import half_type, training_in

Builder = type[cl.SmallCNN] | type[cl.ResNet18]
Share = tuple[int, int]


def through_train(
    encoder: nn.Module, split: cl.ImageSplit, steps: int, batch: int = BATCH
) -> Contender:
    """The whole call, with its setting up."""
    method = cl.SimCLR(encoder)

    def run() -> float:
        cl.train(method, split, steps=1, batch_size=batch, progress=False)  # as lightly gets
        started = now()
        cl.train(method, split, steps=steps, batch_size=batch, progress=False)
        return (now() - started) / steps

    return run


def fixed_batch(
    encoder: cl.SmallCNN | cl.ResNet18,
    split: cl.ImageSplit,
    steps: int,
    *,
    batch: int = BATCH,
    fused: bool = True,
    layout: torch.memory_format = torch.channels_last,
) -> Contender:
    """The limit: forward, loss, backward and update, on views that were made beforehand."""
    device = pick_device()
    method = cl.SimCLR(encoder).to(device)
    views = method.augment(split[:batch].floats().to(device).repeat(2, 1, 1, 1))
    network = method.projector
    if layout != torch.channels_last:  # go round the encoder's own conversion
        network = nn.Sequential(encoder.layers, method.head)
        network.to(memory_format=layout)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(method.parameters(), method.learning_rate, fused=fused)

    def step() -> None:
        optimiser.zero_grad()
        with training_in(half_type(device), network):
            z = network(views)
        cl.nt_xent_loss(*z.chunk(2)).backward()
        optimiser.step()

    def run() -> float:
        step()  # to warm up, as the others do
        return repeated(step, steps)()

    return run


def race(
    encoder: Builder, steps: int, rounds: int, shares: list[Share], *, limit: bool
) -> list[Share]:
    """cl.train against lightly with each share of the cores, and perhaps against the limit.

    Returns the shares, quickest first.
    """
    split = cl.load_images().train
    contenders = {"a fixed batch": fixed_batch(encoder(), split, steps)} if limit else {}
    contenders["cl.train"] = through_train(encoder(), split, steps)
    pipeline = Pipeline(cl.SimCLR(encoder()), split)
    names = {share: "lightly, workers: {}, threads: {}".format(*share) for share in shares}
    for share, name in names.items():
        contenders[name] = partial(pipeline.seconds_a_step, steps, *share)
    seconds = interleave(contenders, rounds)
    report(encoder.__name__, seconds, "cl.train", BATCH)
    ours = seconds["cl.train"]
    return sorted(shares, key=lambda share: statistics.median(ratios(seconds[names[share]], ours)))


def small_cnn(rounds: int) -> None:
    """A short heat finds lightly's best share. The final needs many turns, to see small gaps."""
    best, *_ = race(cl.SmallCNN, 12, rounds, SHARES, limit=False)
    race(cl.SmallCNN, 40, 4 * rounds, [best], limit=True)


def resnet(rounds: int) -> None:
    """On a CPU, a step takes seconds and needs every core, so it gets fewer turns."""
    race(cl.ResNet18, 1, max(1, rounds // 3), [(0, CORES), (1, CORES)], limit=True)


def on_a_gpu(rounds: int) -> None:
    """lightly gets a worker on every core, and enough steps to use up their head start."""
    scenes, workers = cl.load_images().train, os.cpu_count() or 1
    split = scenes[torch.arange(50_000) % len(scenes)]  # epochs as long as CIFAR-10's
    for encoder, batch in [(cl.SmallCNN, BATCH), (cl.SmallCNN, 512), (cl.ResNet18, 512)]:
        steps = 192 if batch == BATCH else 64
        pipeline = Pipeline(cl.SimCLR(encoder()), split, batch)
        contenders: dict[str, Contender] = {
            "a fixed batch": fixed_batch(encoder(), split, steps, batch=batch),
            "cl.train": through_train(encoder(), split, steps, batch),
            f"lightly, workers: {workers}": partial(pipeline.seconds_a_step, steps, workers, 1),
        }
        title = f"{encoder.__name__}, batch {batch}"
        report(title, interleave(contenders, rounds), "cl.train", batch)


def choices(rounds: int) -> None:
    """Undo each of our choices in turn, on a fixed batch."""
    limit = partial(fixed_batch, split=cl.load_images().train, steps=8)

    def in_batches_of(size: int) -> Contender:
        run = limit(cl.SmallCNN(), steps=8 * BATCH // size, batch=size)
        return lambda: run() * BATCH / size

    contenders = {
        "as it is": limit(cl.SmallCNN()),
        "channels first": limit(cl.SmallCNN(), layout=torch.contiguous_format),
        "AdamW not fused": limit(cl.SmallCNN(), fused=False),
        **{f"batch {size}": in_batches_of(size) for size in (32, 64, 256, 512)},
    }
    report("SmallCNN on a fixed batch", interleave(contenders, rounds), "as it is", BATCH)


def busy(rounds: int) -> None:
    """What one other busy program costs, and two remedies. Each is read when Python starts."""
    code = (
        "import contrastlab as cl\n"
        "method, split = cl.SimCLR(cl.SmallCNN()), cl.load_images().train\n"
        "for steps in (3, 30): run = cl.train(method, split, steps=steps, progress=False)\n"
        "print(run.seconds / steps)"
    )

    def step(setting: dict[str, str], crowded: bool) -> float:
        other = subprocess.Popen([sys.executable, "-c", f"while {crowded}: pass"])
        try:
            command = [sys.executable, "-c", code]
            return float(subprocess.check_output(command, env=os.environ | setting))
        finally:
            other.kill()
            other.wait()

    settings = {
        "as it is": {},
        "one thread": {"OMP_NUM_THREADS": "1"},
        "threads that sleep": {"OMP_WAIT_POLICY": "PASSIVE"},
    }
    contenders = {
        f"{name}, {state}": partial(step, setting, state == "busy")
        for state in ("idle", "busy")
        for name, setting in settings.items()
    }
    report("a step of SimCLR", interleave(contenders, max(1, rounds // 2)), "as it is, idle")


def importing(rounds: int) -> None:
    code = (
        "import time, torch; started = time.perf_counter(); import contrastlab; "
        "print(time.perf_counter() - started)"
    )
    added = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(rounds)]
    print(f"\nImporting contrastlab after torch takes {summary(added)} s.")


if __name__ == "__main__":
    on_cpu = pick_device().type == "cpu"
    parts = [small_cnn, resnet, choices, busy, importing] if on_cpu else [on_a_gpu, choices]
    run_parts(__doc__, {part.__name__: part for part in parts})
