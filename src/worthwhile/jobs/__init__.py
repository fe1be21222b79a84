"""One job for each kind of study: it assembles a belief, a decision and sources from settings."""
