"""The commands that `--help` lists first."""

from cyclopts import App, Group

EVERYDAY = (
    *("status", "runs", "doctor"),
    *("daily", "weekly", "monthly", "backfill"),
    *("search", "show", "changes", "export", "demo"),
)


def put_first(app: App) -> None:
    """Move them out of their own groups, once they are registered."""
    group = Group("Everyday", sort_key=-1)
    for position, name in enumerate(EVERYDAY):
        app[name].group, app[name].sort_key = (group,), position
