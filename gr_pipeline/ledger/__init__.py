"""The row, its versions and copies, what is due, and the ledger's files."""
