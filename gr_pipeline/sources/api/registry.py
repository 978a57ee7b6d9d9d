"""Finding a source by its name: among ours, or through another package's entry point."""

from importlib.metadata import EntryPoint, entry_points

from gr_pipeline.domain.conventions import DEFAULT_SOURCE
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.sources.api.source import ApiSource

GROUP = "gr_pipeline.sources"
_OURS = {
    "anac": "ckan:Anac",
    "ckan": "ckan:Ckan",
    "congress": "congress:Congress",
    "courtlistener": "courtlistener:CourtListener",
    "edgar": "edgar:Edgar",
    "federal-register": "federal_register:FederalRegister",
    "govinfo": "govinfo:GovInfo",
    "openstates": "openstates:OpenStates",
}


def installed_sources() -> dict[str, EntryPoint]:
    """Another package cannot take over one of our names."""
    ours = {name: EntryPoint(name, f"{GROUP}.{place}", GROUP) for name, place in _OURS.items()}
    return {point.name: point for point in entry_points(group=GROUP)} | ours


def source_named(name: str) -> type[ApiSource]:
    if name not in (installed := installed_sources()):
        raise UsageError(
            f"There is no source called {name!r}. Choose one of "
            f"{', '.join(sorted([DEFAULT_SOURCE, *installed]))}, or install the package that adds it."
        )
    point = installed[name]
    try:
        found = point.load()
        if not (isinstance(found, type) and issubclass(found, ApiSource)):
            raise TypeError("it is not a subclass of ApiSource")
        if lacking := [*found.__abstractmethods__, *(n for n in ("title", "order") if not hasattr(found, n))]:
            raise TypeError(f"it lacks {' and '.join(lacking)}")
    except Exception as error:
        raise UsageError(
            f"The source {name} ({point.value}) cannot be loaded: {error}. Mend or reinstall its package."
        ) from None
    return found
