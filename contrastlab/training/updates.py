"""From a loss to new weights, without ever making a GPU wait.

Python hands work to a CUDA GPU and runs ahead. Reading a number back, with ``.item()`` or an
``if``, makes it stop until the GPU has caught up, and the GPU then waits for new work. So
there, we read the losses many steps at a time, and the GPU skips a bad step by itself.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from contrastlab.core.run import History
from contrastlab.methods.base import Report

READ_EVERY = 20  # steps, on a device that runs ahead


def runs_ahead(device: torch.device) -> bool:
    """Whether steps on this device leave their numbers to be read later."""
    return device.type == "cuda"


class GuardedOptimiser:
    """An optimiser with a guard: no NaN or infinite gradient reaches the weights.

    Args:
        optimiser: Its groups' learning rates are taken as their peaks.
        device: Where the steps run.
        history: Gets each step's numbers, when they are read.
        state: An earlier ``optimiser.state_dict()``, to carry on from.
    """

    def __init__(
        self,
        optimiser: torch.optim.Optimizer,
        device: torch.device,
        history: History,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.optimiser = optimiser
        self.parameters = [p for group in optimiser.param_groups for p in group["params"]]
        self.rates = [float(group["lr"]) for group in optimiser.param_groups]
        if state is not None:
            fused = {"fused": self.optimiser.defaults.get("fused")}  # whatever the saved one was
            groups = [group | fused for group in state["param_groups"]]
            self.optimiser.load_state_dict(state | {"param_groups": groups})
        # The scaler magnifies the loss, so that small gradients survive in 16 bits. When one
        # overflows, it skips the step and halves the scale.
        self.scaler = torch.GradScaler(device.type, 2.0**10, enabled=runs_ahead(device))
        self.read_every = READ_EVERY if runs_ahead(device) else 1
        self.history = history
        self.unread: list[Report] = []

    def step(self, report: Report, share: float) -> None:
        """Move the weights downhill from ``report["loss"]``, at this share of the peak rates."""
        loss = report["loss"]
        if not (isinstance(loss, Tensor) and loss.ndim == 0 and loss.requires_grad):
            raise ValueError(
                "loss_fn must return one number, as a tensor that carries a gradient: "
                f"take a mean, and avoid .item() and .detach(). Got {loss!r:.80}"
            )
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        if not self.scaler.is_enabled():  # reading costs nothing here, so look at once
            gradients = [p.grad for p in self.parameters if p.grad is not None]
            if not math.isfinite(loss.item() + nn.utils.get_total_norm(gradients).item()):
                raise _not_finite(len(self.history) + 1, loss.item())
        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = rate * share
        self.scaler.unscale_(self.optimiser)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.unread.append(
            {k: v.detach().clone() if isinstance(v, Tensor) else v for k, v in report.items()}
        )

    def read(self) -> None:
        """Move the unread steps into the history, and stop if they went wrong."""
        reports, self.unread = self.unread, []
        for report in reports:
            values = {k: v.item() if isinstance(v, Tensor) else v for k, v in report.items()}
            if not math.isfinite(values["loss"]):
                raise _not_finite(len(self.history) + 1, values["loss"])
            self.history.append(values)
        if reports and self.scaler.get_scale() < 1:  # so many skips are no mere overflow
            raise _not_finite(len(self.history), self.history["loss"][-1])


def _not_finite(step: int, loss: float) -> FloatingPointError:
    return FloatingPointError(
        f"Training stopped at step {step}: the loss ({loss:.3g}) or its gradient is not finite. "
        "No such gradient was applied. Look for an exp that overflows or a log of 0, or try a "
        "higher temperature or a lower lr. On a GPU, try mixed_precision=False too."
    )
