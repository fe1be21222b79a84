"""Compile loops with Numba."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit`, with its cache on disk wherever Numba finds a folder that it can write to."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # a read-only install, with no home folder
            return numba.njit(**options)(function)

    return decorate
