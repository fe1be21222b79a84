"""The value of an experiment, and the search of a space for the best one (chapter 10)."""
