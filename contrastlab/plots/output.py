"""Put figures and sliders on the page: small, with alt text, and working everywhere.

A slider is one output in three forms. Jupyter and Colab pick the ipywidget, the built site
picks HTML that flips through the same frames without a kernel, and GitHub picks the PNG.
"""

import base64
import io
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from PIL import Image

from contrastlab.plots.style import styled

FLIP = (
    "var box=this.closest('.cl-slider'),chosen=+this.value;"
    "box.querySelectorAll('img').forEach(function(frame,i){"
    "frame.style.display=i==chosen?'block':'none';"
    "if(i==chosen)box.querySelector('output').textContent=frame.dataset.value})"
)


def show(figure: Figure, alt: str) -> None:
    """Display a figure once, with ``alt`` for readers who cannot see it, and close it."""
    from IPython.display import display

    bundle = {"image/png": _png(_render(figure, bbox_inches="tight")), "text/plain": alt}
    display(bundle, metadata={"image/png": {"alt": alt}}, raw=True)


class Slider:
    """Frames, and the three ways of showing them. Make one with :func:`slider`."""

    def __init__(self, frames: dict[str, Image.Image], label: str, alt: str, start: int) -> None:
        import ipywidgets as widgets

        self.label, self.alt, self.start = label, alt, start
        self.values = list(frames)
        self.frames = [_encode(frame, "webp", quality=82) for frame in frames.values()]
        self._still = _png(frames[self.values[start]])

        self.control = widgets.SelectionSlider(options=self.values, index=start)
        self.picture = widgets.Image(value=self.frames[start], format="webp")
        self.picture.layout = widgets.Layout(max_width="100%", align_self="flex-start")
        self.control.observe(self._move, names="index")
        top = widgets.HBox([widgets.Label(label), self.control])
        self.widget = widgets.VBox([top, self.picture])

    def _move(self, change: dict[str, Any]) -> None:
        self.picture.value = self.frames[change["new"]]

    def html(self) -> str:
        """The slider as a piece of a web page, which needs neither kernel nor network."""
        frames = "".join(
            f'<img src="data:image/webp;base64,{base64.b64encode(frame).decode()}" '
            f'alt="{escape(f"{self.alt} ({self.label}: {value})")}" data-value="{escape(value)}" '
            f'style="max-width:100%;display:{"block" if i == self.start else "none"}">'
            for i, (value, frame) in enumerate(zip(self.values, self.frames, strict=True))
        )
        return (
            f'<div class="cl-slider"><label>{escape(self.label)} <input type="range" min="0" '
            f'max="{len(self.frames) - 1}" value="{self.start}" autocomplete="off" '
            f'oninput="{FLIP}"></label> <output>{escape(self.values[self.start])}</output>'
            f"{frames}</div>"
        )

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        bundle = {
            "application/vnd.jupyter.widget-view+json": view,
            "text/html": self.html(),
            "image/png": self._still,
            "text/plain": self.alt,
        }
        return bundle, {"image/png": {"alt": self.alt}}


@styled
def slider(
    draw: Callable[[Any], Figure], values: Iterable[Any], *, label: str, alt: str, start: int = 0
) -> Slider:
    """Call ``draw(value)`` for each value, and return a slider over the figures.

    All frames are drawn now, so a mistake in ``draw`` is raised here, not lost in a callback.

    Args:
        draw: Makes the figure for one value.
        values: The slider's stops. About a dozen keep a notebook small.
        label: What the slider sets.
        alt: What the figure shows, for readers who cannot see it.
        start: The position of the first frame shown.
    """
    values = list(values)
    names = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    if len(names) < 2 or len(set(names)) != len(names):
        raise ValueError(f"values must hold at least two stops, all different; got {names}")
    if start not in range(len(values)):
        raise ValueError(f"start must be a position from 0 to {len(values) - 1}, got {start}")
    frames = {name: _render(draw(value)) for name, value in zip(names, values, strict=True)}
    return Slider(frames, label, alt, start)


def _render(figure: Figure, **options: Any) -> Image.Image:
    if not isinstance(figure, Figure):
        raise ValueError(f"expected a matplotlib figure, got {type(figure).__name__}")
    buffer = io.BytesIO()
    figure.savefig(
        buffer, format="png", facecolor="white", pil_kwargs={"compress_level": 0}, **options
    )
    plt.close(figure)
    return Image.open(buffer).convert("RGB")


def _encode(image: Image.Image, kind: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def _png(image: Image.Image) -> str:
    data = _encode(image, "png", optimize=True)
    if len(data) > 100_000:  # a palette makes a busy figure about three times smaller
        data = _encode(image.quantize(256, Image.Quantize.FASTOCTREE), "png", optimize=True)
    return base64.b64encode(data).decode()
