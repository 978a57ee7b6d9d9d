"""Prefect tasks: thin wrappers that make a stage visible in the Prefect UI."""
