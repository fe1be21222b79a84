"""Tags and features that are rare, and spelled almost like a usual one."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from worthwhile.errors import listed, quoted

RARE = 2  # uses
LIKENESS = 0.85  # of two spellings, by difflib's ratio
# The features that Universal Dependencies defines for all languages.
FEATURES = (
    "Abbr Animacy Aspect Case Clusivity Definite Degree Deixis DeixisRef Evident ExtPos Foreign "
    "Gender Mood NounClass NumType Number Person Polarity Polite Poss PronType Reflex Tense Typo "
    "VerbForm Voice"
)


def part_counts(answers: Iterable[Sequence[str]]) -> Counter[str]:
    """How often each part of speech and each feature is used in these answers."""
    counts = Counter[str]()
    for tag, count in Counter(tag for tags in answers for tag in tags).items():
        counts.update(dict.fromkeys(tag.split("|"), count))
    return counts


def recorded_slips(counts: Counter[str], allowed: Collection[str]) -> list[str]:
    """A warning about the likely slips among the answers so far, if there are any."""
    common = [name for name, count in counts.items() if count > RARE]
    rare = (name for name, count in counts.items() if count <= RARE and name not in allowed)
    odd = [name for name in rare if _meant(name, common, values=False)]
    if not odd:
        return []
    return [
        f"These look like slips: {listed(odd)}. If so, `undo` and correct them, or list them under "
        "decision.renamed."
    ]


def new_slips(tags: Sequence[str], counts: Counter[str], allowed: Collection[str]) -> list[str]:
    """A question about each part of these tags that is new, and is like one that is not."""
    new = dict.fromkeys(
        p for tag in tags for p in tag.split("|") if p not in counts and p not in allowed
    )
    pairs = ((part, _meant(part, [*counts], values=True)) for part in new)
    return [
        f"{quoted(part)} is new. Did you mean {quoted(meant)}?" for part, meant in pairs if meant
    ]


def _meant(part: str, usual: Sequence[str], values: bool) -> str | None:
    """What a part may be a slip for: one in another letter case, a feature with nearly its name
    or, if `values`, the same feature with nearly its value.
    """
    if recased := [own for own in usual if own.casefold() == part.casefold()]:
        return recased[0]
    name, is_feature, value = part.partition("=")
    if not is_feature:
        return None
    names = {
        own.casefold(): own
        for own in (*FEATURES.split(), *(own.partition("=")[0] for own in usual))
    }
    if name not in names.values() and "[" not in name:
        close = get_close_matches(name.casefold(), names, 1, LIKENESS)
        return f"{names[close[0]]}=…" if close else None
    others = [own.partition("=")[2] for own in usual if values and own.startswith(f"{name}=")]
    close = get_close_matches(value, others, 1, LIKENESS)
    return f"{name}={close[0]}" if close else None
