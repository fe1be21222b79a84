"""What an answer is worth: sweeps, simulated runs, batches, the stop, and policies."""
