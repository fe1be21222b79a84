"""The kinds of study. Each parses its settings and answers, and assembles a planning problem."""
