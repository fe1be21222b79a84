"""The default text encoder, from the Hugging Face hub."""

import os

import numpy as np
import pytest
from test_docs import tickets_to_a_model

from worthwhile.encoders import TEXT_ENCODER
from worthwhile.encoders.embedder import CachedEmbedder
from worthwhile.errors import InputError

pytestmark = pytest.mark.skipif(
    not os.environ.get("WORTHWHILE_TEST_HUB"), reason="set WORTHWHILE_TEST_HUB=1 to use the hub"
)
TEXTS = ["I lost my card.", "My bank card has gone missing.", "What is the exchange rate today?"]
# The cosines of the first text with the others, by sentence-transformers with all-MiniLM-L6-v2.
COSINES = [0.7242, 0.0597]


def test_the_default_encoder_agrees_with_sentence_transformers(tmp_path):
    embed = CachedEmbedder("text", TEXT_ENCODER, tmp_path)
    vectors = embed([*TEXTS, "card " * 2000])
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert unit[1:3] @ unit[0] == pytest.approx(COSINES, abs=1e-3)
    about = embed.description()
    assert (len(about["revision"]), about["pooling"], about["dimensions"]) == (40, "mean", 384)
    alone = CachedEmbedder.from_description(about)(TEXTS[:1])
    assert alone == pytest.approx(vectors[:1], abs=1e-5)


def test_a_revision_that_the_hub_lacks_is_named():
    with pytest.raises(InputError, match=r"@absent.*no such model"):
        CachedEmbedder("text", f"{TEXT_ENCODER}@absent")(TEXTS)


def test_the_five_commands_with_the_default_encoder(cli):
    assert tickets_to_a_model(cli) == ["lost_card", "top_up"]
