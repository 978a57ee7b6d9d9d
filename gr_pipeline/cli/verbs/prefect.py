"""Commands for Prefect's UI and deployments."""
