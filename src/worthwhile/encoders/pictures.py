"""Vectors of pictures, which are first prepared as the model's preprocessor_config.json says."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from worthwhile.encoders.files import ModelFiles
from worthwhile.encoders.networks import load_network
from worthwhile.io.pictures import read_picture

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_OBLONG = 8  # a longer picture is cropped before it is enlarged, which bounds the memory
_BY_SHORTEST_EDGE = ("Bit", "CLIP", "ConvNext", "MobileNet")  # what a bare `size` means to these


class PictureModel:
    """A vision network. A picture's vector is its pooled output, or else its class token's."""

    def __init__(self, files: ModelFiles) -> None:
        self._files, self._prepare = files, Preprocessor(files)
        self._network = load_network(files, "pixel_values")
        self.pooling, blank = self._vectors(np.zeros((1, 3, *self._prepare.shape), np.float32))
        self.dimensions = blank.shape[1]

    def __call__(self, paths: Sequence[str]) -> np.ndarray:
        """One vector for each picture: (pictures, dimensions)."""
        side = 2 * max(self._prepare.shape)
        return self._vectors(np.stack([self._prepare(read_picture(own, side)) for own in paths]))[1]

    def _vectors(self, pixels: np.ndarray) -> tuple[str, np.ndarray]:
        outputs = self._network({"pixel_values": pixels})
        for name in ("image_embeds", "pooler_output"):
            if name in outputs:
                return name, outputs[name].reshape(len(pixels), -1)
        if (states := outputs.get("last_hidden_state")) is None:
            raise self._files.refusal("it gives no `pooler_output` or `last_hidden_state`")
        return ("cls", states[:, 0]) if states.ndim == 3 else ("mean", states.mean(axis=(2, 3)))


class Preprocessor:
    """Resizes, crops and normalises a picture. `shape` is the result's height and width."""

    def __init__(self, files: ModelFiles) -> None:
        self._settings = own = files.settings("preprocessor_config.json")
        if not own:
            raise files.refusal("it has no preprocessor_config.json, so it is not for pictures")
        family = own.get("image_processor_type") or own.get("feature_extractor_type") or ""
        size = own.get("size", 224)
        if isinstance(size, int) and family.startswith(_BY_SHORTEST_EDGE):
            size = {"shortest_edge": size}
        steps = ("do_pad", "do_flip_channel_order", "rescale_offset", "do_color_quantize")
        if asked := [step for step in steps if own.get(step)]:
            raise files.refusal(f"its preprocessing step `{asked[0]}` is not supported")
        if isinstance(size, dict) and size.get("longest_edge"):
            raise files.refusal("resizing by `longest_edge` is not supported")
        self._edge = size.get("shortest_edge") if isinstance(size, dict) else None
        self._resized = self.shape = _shape(self._edge or size)
        if family.startswith("ConvNext") and self._edge:
            self._edge = (
                int(self._edge / (own.get("crop_pct") or 0.875)) if self._edge < 384 else None
            )
        elif own.get("crop_size") and own.get("do_center_crop", True):
            self.shape = _shape(own["crop_size"])

    def __call__(self, picture: "Image") -> np.ndarray:
        """The network's input for an RGB picture: (3, height, width)."""
        own, (height, width) = self._settings, self._resized
        if own.get("do_resize", True):
            if self._edge:
                short = min(picture.size)
                picture = _centre(picture, *(min(n, MOST_OBLONG * short) for n in picture.size))
                width, height = (int(self._edge * n / short) for n in picture.size)
            picture = picture.resize((width, height), own.get("resample", 2))
        pixels = np.asarray(_centre(picture, *self.shape[::-1]), np.float32)
        if own.get("do_rescale", True):
            pixels = pixels * own.get("rescale_factor", 1 / 255)
        if own.get("do_normalize", True):
            pixels = (pixels - own.get("image_mean", 0.5)) / own.get("image_std", 0.5)
        return pixels.astype(np.float32).transpose(2, 0, 1)


def _shape(size: Any) -> tuple[int, int]:
    if isinstance(size, dict):
        return size["height"], size["width"]
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def _centre(picture: "Image", width: int, height: int) -> "Image":
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    return picture.crop((left, top, left + width, top + height))
