"""The encoders that a model needs. Its file says which they are, and does not hold them."""

from collections.abc import Mapping
from typing import Any

from worthwhile.core.belief import Belief
from worthwhile.core.embedding import Embedding
from worthwhile.encoders.embedder import CachedEmbedder
from worthwhile.storage.fields import Fields


def encoders_of(belief: Belief) -> dict[str, CachedEmbedder]:
    """The embedder of each column that the belief embeds. A user's own counts as a function."""
    found = belief.encoders if isinstance(belief, Embedding) else {}
    return {
        name: own if isinstance(own, CachedEmbedder) else CachedEmbedder(own.kind, own)
        for name, own in found.items()
    }


def encoders_to_fields(encoders: Mapping[str, CachedEmbedder]) -> list[dict[str, Any]]:
    return [{"column": name, **own.description()} for name, own in encoders.items()]


def encoders_from_fields(fields: Fields, given: Mapping[str, Any]) -> dict[str, CachedEmbedder]:
    """`given` says where the encoder of each kind is now, or is None where it has not moved."""
    found = {}
    for part in fields.parts("encoders") if fields.has("encoders") else ():
        description = {name: own for name, own in part.values.items() if name != "column"}
        found[part.text("column")] = CachedEmbedder.from_description(
            description, part.choice("kind", given)
        )
    return found
