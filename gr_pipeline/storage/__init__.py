"""The workspace on disk: the ledger, the PDFs and the files of each run."""
