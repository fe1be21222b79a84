"""The demonstration studies that `worthwhile demo` runs."""
