"""contrastlab: the losses, the trainer and the probes behind the book."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from contrastlab import exercises
from contrastlab.augment import Augment
from contrastlab.data.batch import Batch
from contrastlab.data.images import ImageData, ImageSplit, load_images
from contrastlab.data.scenes import make_scenes
from contrastlab.encoders.heads import projection_head
from contrastlab.encoders.images import ResNet18, SmallCNN
from contrastlab.evaluate import embed, embed_views, evaluate_encoder, measure_geometry
from contrastlab.methods.base import ImageMethod, Method
from contrastlab.methods.dcl import DCL, LabelOracle, debiased_loss, oracle_loss
from contrastlab.methods.moco import MoCo, info_nce_loss
from contrastlab.methods.simclr import SimCLR, nt_xent_loss
from contrastlab.methods.supcon import SupCon, supcon_loss
from contrastlab.presets import Preset
from contrastlab.probes import few_label_probe, knn_probe, linear_probe, nearest
from contrastlab.randomness import seeded
from contrastlab.results.chapter import Chapter, ClaimError
from contrastlab.results.stored import StoredResults, load_results
from contrastlab.results.table import Table
from contrastlab.run import History
from contrastlab.saving import load_run, save_run
from contrastlab.sphere import alignment, spread, uniformity, unit_rows
from contrastlab.trainer import CollapseWarning, train

if TYPE_CHECKING:
    from contrastlab import plots as plots

__version__ = "0.1.0"

__all__ = [
    "DCL",
    "Augment",
    "Batch",
    "Chapter",
    "ClaimError",
    "CollapseWarning",
    "History",
    "ImageData",
    "ImageMethod",
    "ImageSplit",
    "LabelOracle",
    "Method",
    "MoCo",
    "Preset",
    "ResNet18",
    "SimCLR",
    "SmallCNN",
    "StoredResults",
    "SupCon",
    "Table",
    "alignment",
    "debiased_loss",
    "embed",
    "embed_views",
    "evaluate_encoder",
    "exercises",
    "few_label_probe",
    "info_nce_loss",
    "knn_probe",
    "linear_probe",
    "load_images",
    "load_results",
    "load_run",
    "make_scenes",
    "measure_geometry",
    "nearest",
    "nt_xent_loss",
    "oracle_loss",
    "projection_head",
    "save_run",
    "seeded",
    "spread",
    "supcon_loss",
    "train",
    "uniformity",
    "unit_rows",
]


def __getattr__(name: str) -> ModuleType:
    """Import ``contrastlab.plots``, and with it matplotlib, only when it is first used."""
    if name == "plots":
        return import_module("contrastlab.plots")
    raise AttributeError(f"module 'contrastlab' has no attribute {name!r}")
