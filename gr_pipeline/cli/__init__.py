"""The command line: it parses arguments, calls one command object and shows its result."""

import atexit
import gc

# What is imported stays to the end. Searching it for garbage would be a sixth of a short command.
gc.disable()
from gr_pipeline.cli.entry import main  # noqa: E402

gc.freeze()
gc.enable()
atexit.register(gc.freeze)

__all__ = ["main"]
