"""What is particular to the Government Resolutions of Maharashtra."""
