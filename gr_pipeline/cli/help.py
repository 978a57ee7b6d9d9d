"""`--help` in the words of the archive's source, which may call its documents otherwise than GRs."""

from typing import Any

from cyclopts import App
from cyclopts.help import DefaultFormatter, HelpPanel, InlineText
from rich.console import Console, ConsoleOptions
from rich.text import Text

from gr_pipeline.ledger.source import Source


class _WordedHelp(DefaultFormatter):
    """Lays out `--help` as usual, after rewording each description."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        for entry in panel.entries:
            self._reword(entry.description)
        super().__call__(console, options, panel)

    def render_description(self, console: Console, options: ConsoleOptions, description: Any) -> None:
        self._reword(description)
        super().render_description(console, options, description)

    def _reword(self, description: object) -> None:
        if isinstance(description, InlineText) and isinstance(description.primary_renderable, Text):
            text = description.primary_renderable
            text.plain = self._source.worded(text.plain)


def word_help(app: App, source: Source) -> None:
    app.help_formatter = _WordedHelp(source)
    if source.words:
        app.help = f"Finds, records and preserves every document of {source.names.heading}."
