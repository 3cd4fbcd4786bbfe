"""The calendar and the ledger's vocabulary. Nothing here reads a clock or the network."""
