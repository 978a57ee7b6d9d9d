"""A stand-in for the GR portal: an ASP.NET WebForms listing and the PDFs that it links."""

from gr_pipeline.sandbox.portal.service import Portal

__all__ = ["Portal"]
