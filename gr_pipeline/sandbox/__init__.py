"""Loopback stand-ins for the GR portal, the Wayback Machine, archive.org and Hugging Face.

    with Sandbox() as box:
        box.portal.publish(*made_up_documents(25))
        box.archive.fail("put", replies.S3_SLOW_DOWN, times=2)
        subprocess.run(["gr-pipeline", "daily"], env=os.environ | box.environment())

They follow recordings and public descriptions of the services, and never contact the real ones.
"""

from gr_pipeline.sandbox import credentials, drift, replies
from gr_pipeline.sandbox.archive import Archive, Item
from gr_pipeline.sandbox.box import Sandbox
from gr_pipeline.sandbox.certificates import Certificates
from gr_pipeline.sandbox.documents import Document, made_up_documents, made_up_pdf
from gr_pipeline.sandbox.hub import Hub
from gr_pipeline.sandbox.limits import RateLimit
from gr_pipeline.sandbox.messages import Reply, Request
from gr_pipeline.sandbox.portal import Portal
from gr_pipeline.sandbox.preloading import preload
from gr_pipeline.sandbox.wayback import Capture, Wayback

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
