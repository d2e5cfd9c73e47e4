"""Checkers for the chapters' exercises. Each runs your function and names the likely mistake."""

from contrastlab.exercises.dcl import check_debiased_mean, check_oracle
from contrastlab.exercises.geometry import check_enqueue, check_uniformity
from contrastlab.exercises.simclr import check_nt_xent
from contrastlab.exercises.verdict import Verdict

__all__ = [
    "Verdict",
    "check_debiased_mean",
    "check_enqueue",
    "check_nt_xent",
    "check_oracle",
    "check_uniformity",
]
