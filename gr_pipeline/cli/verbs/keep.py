"""Commands that keep custody of the PDFs."""
