"""A stand-in for one Hugging Face dataset, over both Git LFS and Xet.

Reply shapes are those the real client accepts. Server policy (which files are large, the ignore rules,
limits, error wording) imitates public descriptions and is not the real Hub's.
"""

from gr_pipeline.sandbox.hub.repository import Commit
from gr_pipeline.sandbox.hub.service import Hub

__all__ = ["Commit", "Hub"]
