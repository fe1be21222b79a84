"""Who answers, and at what price."""

from worthwhile.core.source import Source
from worthwhile.io.inputs import Inputs

__all__ = ["Inputs", "Source"]
