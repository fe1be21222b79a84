"""A Gaussian mixture, which learns from unlabelled rows as well as from labelled ones."""
