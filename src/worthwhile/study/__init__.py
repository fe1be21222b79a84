"""A study: its file, its ledger, the loop of ask and tell, and replays against known answers."""
