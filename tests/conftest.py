import copy
import hashlib
import os
import shutil
import signal

import matplotlib.pyplot as plt
import pytest
import torch

import contrastlab as cl


@pytest.fixture(scope="session")
def scenes():
    return cl.load_images("scenes")


@pytest.fixture(scope="session")
def small(scenes):
    return cl.ImageData(scenes.train[:96], scenes.val[:32], scenes.test[:32], scenes.class_names)


def digest(value):
    if isinstance(value, torch.Tensor):
        return hashlib.sha256(value.contiguous().numpy()).digest(), value.shape, value.dtype
    return tuple(map(digest, value)) if isinstance(value, tuple) else value


PROBED = {}


@pytest.fixture
def nothing_twice(monkeypatch, scenes):
    """For tests that rerun a chapter: paint the scenes once, and probe equal features once."""
    load, probe = cl.load_images, cl.linear_probe

    def load_images(source="scenes", **options):
        if source == "scenes" and not options:
            return copy.deepcopy(scenes)
        return load(source, **options)

    def linear_probe(*tensors, validation=None):
        if (key := digest((*tensors, validation))) not in PROBED:
            PROBED[key] = probe(*tensors, validation=validation)
        return PROBED[key]

    for module in ("contrastlab", "contrastlab.lessons.presets"):
        monkeypatch.setattr(f"{module}.load_images", load_images)
    for module in ("features", "probes", "speech_probes"):
        monkeypatch.setattr(f"contrastlab.evaluation.{module}.linear_probe", linear_probe)


@pytest.fixture(scope="session")
def browser():
    """Playwright's Chromium. Set CHROMIUM to its path if it is not on the PATH."""
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture(autouse=True)
def fixed_random_numbers():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(autouse=True)
def interrupts_arrive():
    """A shell starts its background jobs with Ctrl-C ignored, and some tests press it."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)
