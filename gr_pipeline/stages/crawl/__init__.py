"""Reading the source's listings into the ledger."""
