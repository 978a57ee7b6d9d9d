"""The naming rules that follow from what an `ApiSource` declares."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any
from urllib.parse import urljoin

from gr_pipeline.domain.archive_config import ArchiveConfig, Publishing
from gr_pipeline.domain.conventions import Conventions
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.listing import Department, ListedGR
from gr_pipeline.domain.names import ArchiveNames
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.sources.api.registry import source_named
from gr_pipeline.sources.api.source import ApiSource

_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
_WORDS = {"GR": "document", "GRs": "documents", "portal": "source", "Department": "Collection"}


def conventions_for(name: str) -> Conventions:
    source = source_named(name)
    declared = {_code(value): title for value, title in source.collections.items()}

    def identify(listed: ListedGR, relatives: Sequence[GRInfo]) -> GRInfo | str:
        return relatives[0] if relatives else source.code(listed.code)

    def for_archive(config: ArchiveConfig) -> Conventions:
        if not (config.url or source.default_url):
            raise UsageError(f"{name} needs the address of a site: give --url, or `url` in archive.toml.")
        if source.licences_differ and config.publish.to and not config.licences:
            raise UsageError(
                f"Each file of {name} has its own licence, or none, so publishing needs `licences`: the "
                "ones that let you republish. Set it, and run monthly so that every row has its licence."
            )
        if source.personal_data and config.publish.to and not config.publish.including_personal_data:
            raise UsageError(
                f"{source.personal_data}, and a published copy is permanent. Empty `to`, or, if you mean to "
                "publish such files, add `including_personal_data = true` below [publish]."
            )
        if config.licences and not source.licences_differ:
            raise UsageError(f"{name} states no licence for each file. Remove `licences`.")
        return replace(
            rules,
            names=_names(source, config.publish.credit, source.addresses(config)[0]),
            chosen_department=partial(_chosen, collections_of(source, config)),
            item_prefix=config.publish.item_prefix,
            item_collection=config.publish.item_collection,
            item_metadata=partial(_item_metadata, source, config.publish),
            wanted=config.wanted,
        )

    rules = Conventions(
        names=_names(source, "", source.default_url),
        timezone=source.timezone,
        base_key=lambda code, _url: source.code(code),
        normal_key=source.code,
        stored_base=source.code,
        identify=identify,
        unknown_department="unknown",
        department_code=lambda code, _name: _code(code),
        department_name=lambda code, stored: declared.get(code) or stored or code,
        chosen_department=_code,
        department_note=lambda _typed: "",
        chosen_key=lambda typed: source.code(typed.strip()),
        department_of=lambda _name, _offered: None,
        item_prefix="",
        item_collection="",
        item_metadata=partial(_item_metadata, source, Publishing()),
        read_facts=None,
        number_key=str.casefold,
        client="gr_pipeline.sources.api.client:ApiClient",
        for_archive=for_archive,
        file_types=source.file_types,
        largest_file=source.largest_file,
        words=_WORDS if source.file_types == ("pdf",) else _WORDS | {"PDF": "file", "PDFs": "files"},
    )
    return rules


def collections_of(source: type[ApiSource], config: ArchiveConfig) -> list[Department]:
    """The archive's collections, each of which takes a department's place."""
    declared = {value.casefold(): value for value in source.collections}
    remedy = f"Give {source.collection_help or 'any of ' + ', '.join(source.collections)}"
    remedy += ", as --collection or under `collections` in archive.toml."
    chosen: dict[str, Department] = {}
    for typed in config.collections or source.collections:
        spellings = (typed, typed.lower(), typed.upper())
        fitting = (it for it in spellings if re.fullmatch(source.collection_pattern, it))
        if not (value := declared.get(typed.casefold()) or next(fitting, "")):
            raise UsageError(f"{typed!r} is no collection of {config.source}. {remedy}")
        chosen[_code(value)] = Department(value, _code(value), source.collections.get(value, value))
    if not chosen:
        raise UsageError(f"{config.source} needs at least one collection. {remedy}")
    return list(chosen.values())


def _code(collection: str) -> str:
    return ApiSource.code(collection.strip().lower())


def _chosen(collections: list[Department], typed: str) -> str:
    for collection in collections:
        if _code(typed) in (collection.code, _code(collection.name)):
            return collection.code
    codes = ", ".join(collection.code for collection in collections)
    raise UsageError(f"{typed!r} is no collection of this archive. Choose among {codes}.")


def _names(source: type[ApiSource], credit: str, url: str) -> ArchiveNames:
    words = {"archive": source.title, "publisher": credit or source.title, "author": credit or source.title}
    words |= {"document": "document", "gr": "document", "grs": "documents"}
    words |= {"department": "collection", "departments": "collections"}
    named: dict[str, Any] = {name: {"en": word} for name, word in words.items()}
    new, changed = f"New in {source.title}", f"Withdrawn and changed in {source.title}"
    return ArchiveNames(**named, heading=source.title, feeds=(new, new, changed), home=urljoin(url, "/"))


def _item_metadata(source: type[ApiSource], publish: Publishing, row: GRInfo) -> dict[str, str | list[str]]:
    metadata = {
        "collection": publish.item_collection,
        "mediatype": "texts" if row.file_type == "pdf" else "data",
        "title": row.title or row.key,
        "creator": publish.credit,
        "rights": publish.licence,
        "licenseurl": publish.licence if re.fullmatch(r"https?://\S+", publish.licence) else "",
        "source_licence": row.licence or "",
        "subject": source.title,
        "unique_code": row.key,
        "url": row.download.url or row.newest_url,
        "wayback_url": row.wayback.url if row.wayback.ok else "",
        "date": row.gr_date.isoformat() if row.gr_date else "",
        "description": escape(f"From {source.title}: {row.department_name}. Credit: {publish.credit}."),
    }
    return {name: _NOT_IN_XML.sub(" ", value) for name, value in metadata.items() if value}
