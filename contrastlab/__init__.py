"""contrastlab: the losses, the trainer and the probes behind the book."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from contrastlab import exercises
from contrastlab.augment import Augment
from contrastlab.data.batch import Batch
from contrastlab.data.images import ImageData, ImageSplit, load_images
from contrastlab.data.scenes import make_scenes
from contrastlab.data.speech import Clip, SpeechData, SpeechSplit, load_speech
from contrastlab.data.text import RatedPairs, Sentences, load_sentences, load_sts
from contrastlab.encoders.heads import projection_head
from contrastlab.encoders.images import ResNet18, SmallCNN
from contrastlab.encoders.sentences import SentenceEncoder
from contrastlab.encoders.speech import LogSpectrum, SpeechEncoder
from contrastlab.evaluate import embed, embed_views, evaluate_encoder, measure_geometry
from contrastlab.information import (
    gaussian_info_nce,
    gaussian_log_ratio,
    gaussian_mutual_information,
)
from contrastlab.methods.base import ImageMethod, Method
from contrastlab.methods.cpc import CPC, cpc_loss
from contrastlab.methods.dcl import DCL, LabelOracle, debiased_loss, oracle_loss
from contrastlab.methods.moco import MoCo, info_nce_loss
from contrastlab.methods.simclr import SimCLR, nt_xent_loss
from contrastlab.methods.simcse import SimCSE, simcse_loss
from contrastlab.methods.supcon import SupCon, supcon_loss
from contrastlab.presets import Preset
from contrastlab.probes import few_label_probe, knn_probe, linear_probe, nearest
from contrastlab.randomness import seeded
from contrastlab.results.chapter import Chapter, ClaimError
from contrastlab.results.stored import StoredResults, load_results
from contrastlab.results.table import Table
from contrastlab.run import History
from contrastlab.saving import load_run, save_run
from contrastlab.speech_probes import embed_frames, evaluate_speech, prediction_accuracy
from contrastlab.sphere import alignment, spread, uniformity, unit_rows
from contrastlab.sts import (
    embed_pairs,
    evaluate_sentences,
    score_embeddings,
    sts_score,
    tfidf_cosines,
)
from contrastlab.trainer import CollapseWarning, train
from contrastlab.word_edits import crop_words, delete_words

if TYPE_CHECKING:
    from contrastlab import plots as plots

__version__ = "0.1.0"

__all__ = [
    "CPC",
    "DCL",
    "Augment",
    "Batch",
    "Chapter",
    "ClaimError",
    "Clip",
    "CollapseWarning",
    "History",
    "ImageData",
    "ImageMethod",
    "ImageSplit",
    "LabelOracle",
    "LogSpectrum",
    "Method",
    "MoCo",
    "Preset",
    "RatedPairs",
    "ResNet18",
    "SentenceEncoder",
    "Sentences",
    "SimCLR",
    "SimCSE",
    "SmallCNN",
    "SpeechData",
    "SpeechEncoder",
    "SpeechSplit",
    "StoredResults",
    "SupCon",
    "Table",
    "alignment",
    "cpc_loss",
    "crop_words",
    "debiased_loss",
    "delete_words",
    "embed",
    "embed_frames",
    "embed_pairs",
    "embed_views",
    "evaluate_encoder",
    "evaluate_sentences",
    "evaluate_speech",
    "exercises",
    "few_label_probe",
    "gaussian_info_nce",
    "gaussian_log_ratio",
    "gaussian_mutual_information",
    "info_nce_loss",
    "knn_probe",
    "linear_probe",
    "load_images",
    "load_results",
    "load_run",
    "load_sentences",
    "load_speech",
    "load_sts",
    "make_scenes",
    "measure_geometry",
    "nearest",
    "nt_xent_loss",
    "oracle_loss",
    "prediction_accuracy",
    "projection_head",
    "save_run",
    "score_embeddings",
    "seeded",
    "simcse_loss",
    "spread",
    "sts_score",
    "supcon_loss",
    "tfidf_cosines",
    "train",
    "uniformity",
    "unit_rows",
]


def __getattr__(name: str) -> ModuleType:
    """Import ``contrastlab.plots``, and with it matplotlib, only when it is first used."""
    if name == "plots":
        return import_module("contrastlab.plots")
    raise AttributeError(f"module 'contrastlab' has no attribute {name!r}")
