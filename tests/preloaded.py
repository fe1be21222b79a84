"""What the fork server loads, so that its forks need not: the libraries and the compiled loops."""

import gc

from support import label, make_study

import worthwhile.cli
import worthwhile.web.server  # noqa: F401

with make_study() as study:
    label(study, 2)
gc.freeze()
gc.set_threshold(50_000)
