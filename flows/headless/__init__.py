"""Running a flow with no Prefect server: its API is served from a thread of this process."""
