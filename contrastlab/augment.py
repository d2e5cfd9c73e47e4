"""Image augmentation for a whole batch at once, with separate draws for every image.

Crop and flip are one resampling; all colour changes are one 3 x 3 matrix and an offset.
Both run wherever the batch lives, so no loader workers are needed.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from contrastlab.checks import check_fraction, check_positive, check_shape

LUMA = (0.299, 0.587, 0.114)  # how bright red, green and blue look (ITU-R BT.601)


@dataclass(frozen=True, kw_only=True)
class Augment:
    """Make one random view of each image: N x 3 x H x W floats in [0, 1], in and out.

    Args:
        crop: The smallest share of the area that a crop keeps. 1 turns cropping off.
        flip: The probability of a left-right mirror image.
        jitter: Colour strength. Brightness, contrast and saturation are each scaled by
            1 ± jitter / 2, and the hue turns by up to ± jitter of a half circle.
        grey: The probability of losing all colour.
    """

    crop: float = 0.5
    flip: float = 0.5
    jitter: float = 0.8
    grey: float = 0.3

    def __post_init__(self) -> None:
        check_positive("crop", self.crop)
        for name in ("crop", "flip", "jitter", "grey"):
            check_fraction(name, getattr(self, name))

    def __call__(self, images: Tensor) -> Tensor:
        check_shape("images", images, "N", 3, "H", "W")
        if not images.is_floating_point():
            raise ValueError(f"images must be floats in [0, 1], got {images.dtype}: divide by 255")
        return self.recolour(self.crop_and_flip(images))

    def crop_and_flip(self, images: Tensor) -> Tensor:
        """Stretch a random box of each image over the whole frame, mirrored or not."""
        area = _uniform(images, self.crop, 1.0)
        # Aspect ratios run from 3:4 to 4:3, or as far as still fits inside the image.
        aspect = (_uniform(images, -1, 1) * (-area.log()).clamp(max=math.log(4 / 3))).exp()
        width, height = (area * aspect).sqrt(), (area / aspect).sqrt()
        box = images.new_zeros(len(images), 2, 3)  # maps output to input; the frame is [-1, 1]
        box[:, 0, 0] = torch.where(_uniform(images, 0, 1) < self.flip, -width, width)
        box[:, 1, 1] = height
        box[:, 0, 2] = _uniform(images, -1, 1) * (1 - width)
        box[:, 1, 2] = _uniform(images, -1, 1) * (1 - height)
        grid = F.affine_grid(box, list(images.shape), align_corners=False)
        # MPS lacks "border" padding. Within half a pixel of the edge, reflection is the same.
        return F.grid_sample(images, grid, padding_mode="reflection", align_corners=False)

    def recolour(self, images: Tensor) -> Tensor:
        """Change each image's brightness, contrast, saturation and hue, or turn it grey."""
        brightness, contrast, saturation = (
            _uniform(images, 1 - self.jitter / 2, 1 + self.jitter / 2)[:, None, None]
            for _ in range(3)
        )
        saturation = saturation * (_uniform(images, 0, 1) >= self.grey)[:, None, None]
        angle = _uniform(images, -math.pi, math.pi)[:, None, None] * self.jitter

        # A pixel is its grey level plus a colour. Hue turns the colour; saturation scales it.
        identity = torch.eye(3, dtype=images.dtype, device=images.device)
        to_grey = images.new_tensor(LUMA).expand(3, 3)
        quarter_turn = (identity.roll(1, 0) - identity.roll(-1, 0)) / math.sqrt(3)
        turn = angle.cos() * identity + angle.sin() * quarter_turn
        matrix = to_grey + saturation * (identity - to_grey) @ turn

        pixels = images.flatten(2)  # N x 3 x HW
        mean_grey = to_grey @ pixels.mean(dim=2, keepdim=True)
        offset = brightness * (1 - contrast) * mean_grey
        pixels = torch.baddbmm(offset, brightness * contrast * matrix, pixels)
        return pixels.clamp(0, 1).view(images.shape)


def _uniform(images: Tensor, low: float, high: float) -> Tensor:
    """One uniform draw per image."""
    return images.new_empty(len(images)).uniform_(low, high)
