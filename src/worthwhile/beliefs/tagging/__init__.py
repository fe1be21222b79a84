"""The maximum entropy Markov model (§9.2.1)."""
