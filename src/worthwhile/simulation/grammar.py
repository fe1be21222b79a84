"""A simulated language, for trying annotation where no tagged corpus is at hand."""

import numpy as np

from worthwhile.io.corpora import Corpus, Sentence, of_words

# How many words each tag has, the endings that mark it, and what may follow it.
TAGS = {
    "DET": (4, [""], ["NOUN", "NOUN", "ADJ"]),
    "ADJ": (150, ["ic", "al", "a"], ["NOUN", "NOUN", "ADJ"]),
    "NOUN": (900, ["a", "on", "es", ""], ["VERB", "ADP", "CCONJ", "NOUN", "VERB"]),
    "VERB": (400, ["et", "es", "an", ""], ["DET", "ADV", "ADP", "PRON", "NOUN"]),
    "ADV": (60, ["im", "al"], ["ADP", "VERB", "ADJ"]),
    "ADP": (10, [""], ["DET", "DET", "NOUN", "PRON"]),
    "PRON": (8, [""], ["VERB", "VERB", "ADV"]),
    "CCONJ": (2, [""], ["DET", "PRON", "VERB"]),
}


def simulated_corpus(sentences: int, seed: int = 0) -> Corpus:
    """Words follow Zipf's law, and many belong to more than one tag."""
    rng = np.random.default_rng(seed)
    syllables = [a + b for a in "bdgklmnprst" for b in "aeiou"]
    stems = ["".join(rng.choice(syllables, 2)) for _ in range(700)]
    lexicon = {
        tag: [
            rng.choice(stems if size > 20 else syllables) + rng.choice(endings) for _ in range(size)
        ]
        for tag, (size, endings, _) in TAGS.items()
    }
    drawn: list[list[str]] = []
    for length in 1 + rng.gamma(2, 6, sentences).astype(int):
        drawn.append([str(rng.choice(["DET", "PRON", "NOUN"]))])
        while len(drawn[-1]) < length:
            drawn[-1].append(str(rng.choice(TAGS[drawn[-1][-1]][2])))
    words = [
        [str(lexicon[tag][int((TAGS[tag][0] + 1) ** rng.random()) - 1]) for tag in tags]
        for tags in drawn
    ]
    bare = of_words(zip(words, range(1, sentences + 1), strict=True), "the simulated corpus")
    return Corpus(
        [
            Sentence(**{**vars(own), "lines": own.tagged("upos", tags)})
            for own, tags in zip(bare.sentences, drawn, strict=True)
        ]
    )
