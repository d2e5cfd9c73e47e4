"""The optimisers that the trainer knows by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

OptimizerFn = Callable[[list[nn.Parameter]], Optimizer]
RATES = {"adamw": 1, "sgd": 10, "muon": 10}  # each one's default rate, as a multiple of AdamW's


def groups_by_rate(
    method: Any, kind: str | OptimizerFn, lr: float | None
) -> dict[Any, list[nn.Parameter]]:
    """The trainable weights by their peak learning rate, the highest first.

    Without ``lr`` they get the method's ``learning_rate``, unless they are inside a part with a
    lower one of its own, as a pretrained encoder has.
    """
    rate_of = {p: method.learning_rate for p in method.parameters() if p.requires_grad}
    if not rate_of:
        raise ValueError("method has no weights to train: they are all frozen")
    if lr is not None or callable(kind):
        return {lr: list(rate_of)}
    for part in method.modules():
        for p in (p for p in part.parameters() if p in rate_of):
            rate_of[p] = min(rate_of[p], getattr(part, "learning_rate", rate_of[p]))
    rates = sorted(set(rate_of.values()), reverse=True)
    return {RATES[kind] * r: [p for p in rate_of if rate_of[p] == r] for r in rates}


def build_optimiser(
    kind: str | OptimizerFn, groups: dict[Any, list[nn.Parameter]], weight_decay: float
) -> Optimizer:
    """The optimiser of this name, for groups of weights by their rate; or this function's."""
    (lr, parameters), *slower = groups.items()
    if callable(kind):
        optimiser = kind(parameters)
        if not isinstance(optimiser, Optimizer):
            raise ValueError(f"optimizer must return a torch optimizer, got {optimiser!r:.60}")
        peak = max(group["lr"] for group in optimiser.param_groups)
        for group in optimiser.param_groups if lr else ():
            group["lr"] *= lr / peak
        return optimiser
    optimiser = OPTIMISERS[kind](parameters, lr=lr, weight_decay=weight_decay)
    for rate, weights in slower:  # under Muon these get AdamW, as its first layer does
        optimiser.add_param_group({"params": weights, "lr": rate / 10 if kind == "muon" else rate})
    return optimiser


def orthogonalise(matrix: Tensor) -> Tensor:
    """Keep a matrix's singular vectors, and move all its singular values near to 1.

    A Newton-Schulz step maps each singular value s to 3.4445 s - 4.775 s^3 + 2.0315 s^5, with
    matrix products alone. These are Muon's coefficients: steep at 0, so five steps are enough.
    """
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T  # the products are smaller this way round
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.AdamW):
    """Momentum, then a step of equal length in every direction (Jordan and others, 2024).

    A few directions dominate a layer's gradient, so the rest learn slowly. Muon evens them out.
    It serves the hidden matrices and filters. The first layer, the biases and the gains get
    AdamW, at a tenth of the rate.

    ``torch.optim.Muon`` will not do here: it refuses filters, and it computes in bfloat16,
    which many CPUs have to imitate.
    """

    dtype = torch.float32  # of the Newton-Schulz steps; the trainer may lower it to bfloat16

    def __init__(
        self, parameters: list[nn.Parameter], lr: float = 0.1, weight_decay: float = 0.01
    ) -> None:
        hidden = [p for p in parameters[1:] if p.ndim > 1]
        rest = [*parameters[:1], *(p for p in parameters[1:] if p.ndim < 2)]
        groups: list[dict[str, Any]] = [
            {"params": hidden},
            {"params": rest, "lr": lr / RATES["muon"]},
        ]
        super().__init__(groups, lr, weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update the hidden layers here, and leave the rest to AdamW."""
        # On a GPU, the gradient scaler leaves a fused optimiser to skip a bad step by itself.
        # Asking whether to would make the GPU wait, so a bad step is taken with a length of 0.
        group, sound = self.param_groups[0], 1 - getattr(self, "found_inf", 0)
        for weight in (p for p in group["params"] if p.grad is not None):
            state = self.state[weight]
            if not state:
                state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(weight))
            momentum = state["momentum"].lerp_(weight.grad.nan_to_num_(0, 0, 0), 0.1 * sound)
            ahead = weight.grad.lerp(momentum, 0.9)  # Nesterov's form
            update = orthogonalise(ahead.flatten(1).to(self.dtype))
            size = group["lr"] * max(1, len(update) / update.shape[1]) ** 0.5
            weight.mul_(1 - group["lr"] * group["weight_decay"] * sound)
            weight.sub_(update.reshape(weight.shape) * sound, alpha=size)
            weight.grad = None  # so that AdamW passes it by
        return super().step(closure)


OPTIMISERS: dict[str, Callable[..., Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, fused=True),  # it updates the weights in one sweep, not ten
    "sgd": partial(torch.optim.SGD, momentum=0.9),  # fused, a skipped first step would spoil it
    "muon": Muon,
}
