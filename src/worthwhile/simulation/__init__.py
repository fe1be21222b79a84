"""Replays of a study against known answers, with simulated sources."""
