"""Reading the portal's listings into the ledger."""
