"""One function per command. Each imports its command object when called, so that --help stays quick."""

from gr_pipeline.cli.verbs import legacy, pdfs, prefect, publish, read, run, site, start, status, text

__all__ = ["legacy", "pdfs", "prefect", "publish", "read", "run", "site", "start", "status", "text"]
