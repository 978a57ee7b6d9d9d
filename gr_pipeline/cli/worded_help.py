"""`--help` in the words of the archive's source, such as "document" for GR."""

from typing import Any

from cyclopts.help import DefaultFormatter, HelpPanel, InlineText
from rich.console import Console, ConsoleOptions
from rich.text import Text

from gr_pipeline.domain.conventions import Source


class WordedHelp(DefaultFormatter):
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
