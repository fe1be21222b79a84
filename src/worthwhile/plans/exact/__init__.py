"""The best sequential plan, worked out in full for small problems (§6.5)."""
