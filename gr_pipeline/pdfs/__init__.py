"""The PDFs as files: what this machine holds, where each belongs, and auditing every copy."""
