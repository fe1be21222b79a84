"""Pretrained encoders, which turn texts and pictures into vectors.

`embedder.py` is the way in. The libraries that run a model are imported only when a cell has no
vector in the cache.
"""

from importlib.util import find_spec

TEXT_ENCODER = "Xenova/all-MiniLM-L6-v2"
PICTURE_ENCODER = "facebook/dinov2-small"
_EXTRAS = {
    "embed": ("huggingface_hub", "onnxruntime", "tokenizers"),
    "pictures": ("huggingface_hub", "torch", "transformers"),
}


def is_installed(extra: str) -> bool:
    """Whether the libraries of the extra `embed` or `pictures` are there. None is imported."""
    return all(map(find_spec, _EXTRAS[extra]))
