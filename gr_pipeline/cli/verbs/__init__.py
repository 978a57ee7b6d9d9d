"""One function per command. Each imports its command object when called, so that --help stays quick."""

from gr_pipeline.cli.verbs import keep, look, move, prefect, publish, read, run, start

__all__ = ["keep", "look", "move", "prefect", "publish", "read", "run", "start"]
