"""Adversarial attacks: small changes to the pixels, chosen to raise a loss.

Projected gradient descent (PGD) follows Madry and others, ICLR 2018, arXiv:1706.06083.
Every ``epsilon`` is in pixel units, where 1 is the step from black to white.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from contrastlab.checks import check_count, check_not_negative, check_shape
from contrastlab.data.images import ImageSplit
from contrastlab.evaluate import device_of, embed, frozen
from contrastlab.randomness import seeded
from contrastlab.regression import SoftmaxRegression


def pgd_step(
    x: Tensor, x_adv: Tensor, gradient: Tensor, *, epsilon: float, step_size: float
) -> Tensor:
    """Move every pixel of ``x_adv`` uphill, then back within ``epsilon`` of ``x`` and [0, 1]."""
    return (x_adv + step_size * gradient.sign()).clamp(x - epsilon, x + epsilon).clamp(0, 1)


def pgd_attack(
    network: nn.Module,
    images: Tensor,
    loss_fn: Callable[[Tensor], Tensor],
    *,
    epsilon: float = 8 / 255,
    steps: int = 20,
    step_size: float | None = None,
) -> Tensor:
    """Images within ``epsilon`` of ``images`` that make ``loss_fn(network(images))`` large.

    The attack starts from uniform noise. The network runs in evaluation mode, so its weights,
    their gradients and its batch-norm statistics are left alone.

    Args:
        network: What to attack.
        images: N x 3 x H x W floats in [0, 1].
        loss_fn: Turns the network's outputs into the number to raise.
        epsilon: The most that any pixel may change.
        steps: How many gradients to take. With 0, the result is the noise alone.
        step_size: By default 2.5 epsilon / steps, which is enough to cross the allowed box.
    """
    check_shape("images", images, "N", 3, "H", "W")
    if not images.is_floating_point() or images.min() < 0 or images.max() > 1:
        raise ValueError("images must be floats in [0, 1]: divide by 255, and do not standardise")
    check_epsilon(epsilon)
    check_count("steps", steps, minimum=0)
    if step_size is not None:
        check_not_negative("step_size", step_size)
    return climb(network, images, loss_fn, epsilon, steps, step_size)


def climb(
    network: nn.Module,
    images: Tensor,
    loss_fn: Callable[[Tensor], Tensor],
    epsilon: float,
    steps: int,
    step_size: float | None = None,
) -> Tensor:
    """:func:`pgd_attack` for a training step, where looking at the pixels would stall a GPU."""
    step_size = 2.5 * epsilon / max(1, steps) if step_size is None else step_size
    images = images.detach()
    attacked = (images + epsilon * torch.empty_like(images).uniform_(-1, 1)).clamp(0, 1)
    with frozen(network):
        for _ in range(steps):
            with torch.enable_grad():
                loss = loss_fn(network(attacked.requires_grad_()))
                (gradient,) = torch.autograd.grad(loss, attacked)  # not backward(): no .grad
            attacked = pgd_step(images, attacked, gradient, epsilon=epsilon, step_size=step_size)
    return attacked


def check_epsilon(epsilon: float) -> None:
    """Require pixel units. Papers often say 8 for 8 / 255."""
    check_not_negative("epsilon", epsilon)
    if epsilon > 1:
        raise ValueError(f"epsilon is {epsilon}, but pixels run from 0 to 1: divide it by 255")


def fit_classifier(encoder: nn.Module, split: ImageSplit, *, penalty: float = 1e-3) -> nn.Module:
    """The encoder with a linear probe on top, as one network that an attack can see through.

    The probe is fitted to the clean images of ``split``. Output i is the logit of label i.
    """
    if split.labels is None:
        raise ValueError("split has no labels, so no classifier can be fitted to it")
    regression = SoftmaxRegression(embed(encoder, split), split.labels.cpu())
    regression.fit(penalty)
    weights = regression.weights / regression.scale  # fold the standardising into the layer
    with seeded(0):
        probe = nn.Linear(weights.shape[1], int(split.labels.max()) + 1).requires_grad_(False)
    probe.weight.zero_()[regression.classes] = weights
    probe.bias.fill_(-1e4)[regression.classes] = regression.bias[:, 0] - weights @ regression.mean
    return nn.Sequential(encoder, probe.to(device_of(encoder)))


def attack_classifier(
    classifier: nn.Module, split: ImageSplit, *, epsilon: float = 8 / 255, steps: int = 20
) -> Tensor:
    """The images of ``split`` after an attack on their labels. Every call gives the same ones."""
    if split.labels is None:
        raise ValueError("split has no labels, so there is no right answer to attack")
    device = device_of(classifier)

    def attack(images: Tensor, labels: Tensor) -> Tensor:
        def loss(logits: Tensor) -> Tensor:
            # The log odds of a mistake. It rises and falls with the cross-entropy, but keeps
            # its gradient when the classifier is so sure that the cross-entropy rounds to 0.
            right = F.one_hot(labels.to(device), logits.shape[1]).bool()
            return (logits.masked_fill(right, -torch.inf).logsumexp(dim=1) - logits[right]).sum()

        images = images.to(device) / 255
        return pgd_attack(classifier, images, loss, epsilon=epsilon, steps=steps).cpu()

    with seeded(0, device):
        return torch.cat(list(map(attack, split.images.split(256), split.labels.split(256))))


def robust_accuracy(
    classifier: nn.Module, split: ImageSplit, *, epsilon: float = 8 / 255, steps: int = 20
) -> float:
    """The share of ``split`` that ``classifier`` gets right after :func:`attack_classifier`."""
    attacked = attack_classifier(classifier, split, epsilon=epsilon, steps=steps if epsilon else 0)
    assert split.labels is not None
    return int((embed(classifier, attacked).argmax(dim=1) == split.labels.cpu()).sum()) / len(split)
