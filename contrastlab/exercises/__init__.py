"""Checkers for the chapters' exercises. Each runs your function and names the likely mistake."""

from contrastlab.exercises.cpc import check_causality_test, check_cpc_loss
from contrastlab.exercises.dcl import check_debiased_mean, check_oracle
from contrastlab.exercises.geometry import check_enqueue, check_uniformity
from contrastlab.exercises.simclr import check_nt_xent
from contrastlab.exercises.simcse import check_mean_pool, check_simcse_loss
from contrastlab.exercises.verdict import Verdict

__all__ = [
    "Verdict",
    "check_causality_test",
    "check_cpc_loss",
    "check_debiased_mean",
    "check_enqueue",
    "check_mean_pool",
    "check_nt_xent",
    "check_oracle",
    "check_simcse_loss",
    "check_uniformity",
]
