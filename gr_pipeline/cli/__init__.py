"""The command line: it parses arguments, calls one command object and shows its result."""

from gr_pipeline.cli.entry import main

__all__ = ["main"]
