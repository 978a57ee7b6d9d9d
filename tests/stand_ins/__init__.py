"""Strict loopback stand-ins for the services, with their limits, and faults to inject.

    with Sandbox() as box:
        box.portal.publish(*made_up_documents(25))
        box.archive.fail("put", replies.S3_SLOW_DOWN, times=2)
        subprocess.run(["gr-pipeline", "daily"], env=os.environ | box.environment())

They follow recordings and public descriptions of the services, and never contact the real ones.
"""

from tests.stand_ins import credentials, drift, replies
from tests.stand_ins.archive import Archive
from tests.stand_ins.archive_items import Item
from tests.stand_ins.box import Sandbox
from tests.stand_ins.certificates import Certificates
from tests.stand_ins.documents import Document, made_up_documents, made_up_pdf
from tests.stand_ins.hub import Hub
from tests.stand_ins.messages import Reply, Request
from tests.stand_ins.portal import Portal
from tests.stand_ins.preloading import preload
from tests.stand_ins.service import RateLimit
from tests.stand_ins.wayback import Capture, Wayback

__all__ = [
    "Archive",
    "Capture",
    "Certificates",
    "Document",
    "Hub",
    "Item",
    "Portal",
    "RateLimit",
    "Reply",
    "Request",
    "Sandbox",
    "Wayback",
    "credentials",
    "drift",
    "made_up_documents",
    "made_up_pdf",
    "preload",
    "replies",
]
