"""Annotate studies: a corpus, its annotators, and what a wrong tag costs."""
