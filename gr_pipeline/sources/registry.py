"""Finding a source by its name: among ours, or through another package's entry point."""

import inspect
from importlib.metadata import EntryPoint, entry_points

from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.source import DEFAULT_SOURCE, Source
from gr_pipeline.sources.api import ApiSource
from gr_pipeline.sources.ckan import Anac, Ckan
from gr_pipeline.sources.congress import Congress
from gr_pipeline.sources.courtlistener import CourtListener
from gr_pipeline.sources.edgar import Edgar
from gr_pipeline.sources.federal_register import FederalRegister
from gr_pipeline.sources.govinfo import GovInfo
from gr_pipeline.sources.maharashtra.source import Maharashtra
from gr_pipeline.sources.openstates import OpenStates

GROUP = "gr_pipeline.sources"
BUILT_IN: dict[str, type[Source]] = {
    DEFAULT_SOURCE: Maharashtra,
    "anac": Anac,
    "ckan": Ckan,
    "congress": Congress,
    "courtlistener": CourtListener,
    "edgar": Edgar,
    "federal-register": FederalRegister,
    "govinfo": GovInfo,
    "openstates": OpenStates,
}


def source_named(name: str) -> type[Source]:
    """Another package cannot take over one of our names."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    added = entry_points(group=GROUP)
    if name not in added.names:
        raise UsageError(
            f"There is no source called {name!r}. Choose one of "
            f"{', '.join(sorted({*BUILT_IN, *added.names}))}, or install the package that adds it."
        )
    try:
        return _load(added[name])
    except Exception as error:
        raise UsageError(
            f"The source {name} ({added[name].value}) cannot be loaded: {error}. "
            "Mend or reinstall its package."
        ) from None


def _load(point: EntryPoint) -> type[ApiSource]:
    found = point.load()
    if not (inspect.isclass(found) and issubclass(found, ApiSource)):
        raise TypeError("it is not a subclass of ApiSource")
    lacking = [*found.__abstractmethods__, *(name for name in ("title", "order") if not hasattr(found, name))]
    if lacking:
        raise TypeError(f"it lacks {' and '.join(lacking)}")
    return found
