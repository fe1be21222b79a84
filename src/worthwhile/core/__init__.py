"""The protocols that a belief, a decision and a source meet, and the one planner over them."""
