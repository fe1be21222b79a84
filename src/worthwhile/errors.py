"""The errors that a user can cause, warnings, and helpers that word them."""

import difflib
import logging
from collections.abc import Iterable


class WorthwhileError(Exception):
    """A mistake in what the user supplied. The message names the place and the mend."""


class InputError(WorthwhileError, ValueError):
    """Bad data. It is also a `ValueError`, which is what scikit-learn's callers catch."""


class LedgerError(WorthwhileError):
    """The database could not be used. The same call may work later."""


def warn(*sentences: str) -> None:
    """Tell the user of guesses and doubts. Unless logging is set up, they go to standard error."""
    for sentence in sentences:
        logging.getLogger("worthwhile").warning("%s", sentence)


def install_hint(extra: str) -> str:
    return f"pip install '.[{extra}]' in Worthwhile's clone"


def needs(extra: str, what: str) -> WorthwhileError:
    return WorthwhileError(f"{what} needs the extra `{extra}`: {install_hint(extra)}")


def quoted(text: object, most: int = 60) -> str:
    """Show a user's text inside a message: quoted, on one line, and not at any length."""
    shown = str(text)
    return repr(shown if len(shown) <= most else shown[: most - 1] + "…")


def listed(names: Iterable[object], most: int = 12, width: int = 60) -> str:
    """Quote the first few names, and count the rest."""
    shown = [quoted(name, width) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `word`, or else lists them."""
    names = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(str(word).casefold()[:200], names, n=1)
    if nearest:
        return f"Did you mean {quoted(names[nearest[0]])}?"
    return f"Choose from {listed(names.values())}." if names else ""
