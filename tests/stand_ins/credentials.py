"""The made-up credentials that the stand-ins accept."""

from gr_pipeline.sandbox.box import ACCESS_KEY, HF_TOKEN, SECRET_KEY

__all__ = ["ACCESS_KEY", "ACCOUNT", "HF_TOKEN", "SECRET_KEY"]

ACCOUNT = "sandbox-uploader@example.invalid"
