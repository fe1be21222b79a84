"""The optimal sequential plan for a small problem, by backward induction (§6.5)."""
