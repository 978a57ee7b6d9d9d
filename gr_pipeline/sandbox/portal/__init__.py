"""A stand-in for the GR portal: an ASP.NET WebForms listing and the PDFs that it links."""
