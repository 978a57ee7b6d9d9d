"""Commands that take over an existing archive, and check the ledger."""
