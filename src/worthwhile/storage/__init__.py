"""What a study keeps: the ledger of its events, and the cache of its slow fits."""
