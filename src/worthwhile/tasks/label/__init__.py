"""Label studies: a pool of rows, a decision, and sources that sell classes or numbers."""
