"""Models of the sources themselves: how they err, and how long they take."""
