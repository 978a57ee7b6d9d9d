"""The archive for its readers: search, single GRs, the change log, exports and feeds."""
