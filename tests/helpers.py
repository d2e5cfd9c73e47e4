"""Small things that several test files need."""

import json
from pathlib import Path

import pytest
import torch

import contrastlab as cl

IMAGE_METHODS = ["SimCLR", "MoCo", "SupCon", "DCL", "LabelOracle"]


def tiny_method(name="SimCLR", seed=0, **settings):
    if name == "MoCo":
        settings.setdefault("queue_size", 40)
    encoder = cl.SmallCNN(widths=(4, 16), strides=(2, 2), seed=seed)
    return getattr(cl, name)(encoder, seed=seed, **settings)


def same_state(a, b):
    a, b = (x if isinstance(x, dict) else x.state_dict() for x in (a, b))
    return a.keys() == b.keys() and all(torch.equal(a[key].cpu(), b[key].cpu()) for key in a)


def reference_cases(*names):
    """The cases of tests/reference/NAME.json, whose `origin` says how they were made."""
    cases = []
    for name in names:
        text = (Path(__file__).parent / "reference" / f"{name}.json").read_text(encoding="utf-8")
        for number, case in enumerate(json.loads(text)["cases"]):
            cases.append(pytest.param(case, id=f"{name}-{number}"))
    return cases


def assert_matches_reference(function, case):
    gradients = case["expected"].get("grad", {})
    inputs = {
        name: torch.tensor(value)
        if name == "labels"
        else torch.tensor(value, dtype=torch.float64, requires_grad=True)
        for name, value in case["inputs"].items()
    }
    value = function(**inputs, **case["params"])
    expected = torch.tensor(case["expected"]["value"], dtype=torch.float64)
    torch.testing.assert_close(value, expected, atol=case["atol"], rtol=0)
    if not gradients:
        return
    value.backward()
    for name, tensor in inputs.items():
        if name in gradients:
            expected = torch.tensor(gradients[name], dtype=torch.float64)
            torch.testing.assert_close(tensor.grad, expected, atol=case["atol"], rtol=0)
        else:
            assert tensor.grad is None, f"{name} should be detached"
