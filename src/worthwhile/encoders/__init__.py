"""Pretrained encoders, which turn texts and pictures into vectors.

`embedder.py` is the way in. The libraries that run a model are imported only when a cell has no
vector in the cache.
"""

TEXT_ENCODER = "Xenova/all-MiniLM-L6-v2"
PICTURE_ENCODER = "facebook/dinov2-small"
