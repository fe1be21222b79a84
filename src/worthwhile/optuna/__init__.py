"""An Optuna sampler that learns what trials cost from their run times, and stops in money.

It needs the extra `optuna`.
"""

from worthwhile.errors import needs

try:
    import optuna  # noqa: F401
except ImportError:
    raise needs("optuna", "`worthwhile.optuna`") from None

from worthwhile.optuna.sampler import Sampler

__all__ = ["Sampler"]
