"""A label study's forecasts and decision, taken away to decide new rows, and their stored form."""
