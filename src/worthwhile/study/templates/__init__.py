"""The first study file that `worthwhile init` writes for a table or a corpus."""
