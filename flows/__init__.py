"""Prefect flows. Each hands the order of its stages to a workflow command."""
