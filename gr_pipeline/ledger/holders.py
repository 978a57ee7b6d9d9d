"""The holders: the services that keep our copies."""

from typing import Literal, NamedTuple, get_args

HolderName = Literal["hub", "archive.org", "wayback"]
HOLDERS: tuple[HolderName, ...] = get_args(HolderName)


class HolderEntry(NamedTuple):
    """What a holder is called, what must be set before anything is sent to it, and what a row says of it."""

    title: str
    name_for_readers: str
    setting: str  # in `Settings`
    proof: str  # the field of `Download` with the last day on which it showed our checksum
    other_fields: tuple[str, ...] = ()  # of `Download`, which are also about its copy
    stage: str | None = None  # that sends to it; the dataset is filled by a sync
    options: tuple[str, ...] = ()  # under [publish] in archive.toml


ENTRY_OF: dict[HolderName, HolderEntry] = {
    "hub": HolderEntry(
        title="Hugging Face",
        name_for_readers="Hugging Face",
        setting="hf_repo",
        proof="hub_verified_on",
        other_fields=("on_hub", "hub_path"),
        options=("hub_repo",),
    ),
    "archive.org": HolderEntry(
        title="archive.org",
        name_for_readers="Internet Archive",
        setting="ia_credentials",
        proof="archive_verified_on",
        stage="archive",
        options=("item_prefix", "item_collection"),
    ),
    "wayback": HolderEntry(
        title="Wayback",
        name_for_readers="Wayback Machine",
        setting="ia_credentials",
        proof="wayback_verified_on",
        other_fields=("capture",),
        stage="wayback",
    ),
}
