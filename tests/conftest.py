import signal

import pytest
import torch

import contrastlab as cl


@pytest.fixture(scope="session")
def scenes():
    return cl.load_images("scenes")


@pytest.fixture(scope="session")
def small(scenes):
    return cl.ImageData(scenes.train[:96], scenes.val[:32], scenes.test[:32], scenes.class_names)


@pytest.fixture(autouse=True)
def fixed_random_numbers():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def interrupts_arrive():
    """A shell starts its background jobs with Ctrl-C ignored, and some tests press it."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)
