"""Results as people read them: sentences and plots."""
