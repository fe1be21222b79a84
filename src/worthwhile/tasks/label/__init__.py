"""Label studies."""
