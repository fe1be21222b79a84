"""The value of an experiment, the search for the best one, and the stop (chapter 10)."""
