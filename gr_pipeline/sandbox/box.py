"""The four stand-ins, started together."""

from typing import Self

from gr_pipeline.sandbox.holders import Archive, Hub, Wayback
from gr_pipeline.sandbox.portal import Portal
from gr_pipeline.sandbox.server import Service

# Made up, and distinctive enough to search a log for.
ACCESS_KEY = "SandboxAccessKey7Q"
SECRET_KEY = "SandboxSecretKey9Z"
HF_TOKEN = "hf_SandboxTokenMadeUpForTestsOnly0000"


class Sandbox:
    """The portal, the Wayback Machine, archive.org and the Hub, each on its own loopback port."""

    def __init__(self) -> None:
        self.portal = Portal()
        self.wayback = Wayback(self.portal.file_at)
        self.archive = Archive()
        self.hub = Hub()
        self.services: tuple[Service, ...] = (self.portal, self.wayback, self.archive, self.hub)

    def start(self) -> Self:
        for service in self.services:
            service.start()
        return self

    def stop(self) -> None:
        for service in self.services:
            service.stop()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def environment(self) -> dict[str, str]:
        """The settings that point the pipeline at this sandbox and at nothing else."""
        return {
            "GR_PORTAL_URL": self.portal.listing_url,
            "GR_WAYBACK_URL": self.wayback.url,
            "GR_ARCHIVE_URL": self.archive.url,
            "GR_ARCHIVE_S3_URL": self.archive.s3_url,
            "HF_ENDPOINT": self.hub.url,
            "GR_HF_REPO": self.hub.repo_id,
            "IA_ACCESS_KEY": ACCESS_KEY,
            "IA_SECRET_KEY": SECRET_KEY,
            "HF_TOKEN": HF_TOKEN,
            "GR_PACE": "0",
        }
