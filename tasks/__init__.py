"""Prefect tasks. Each wraps one stage's command object, and takes the session of `flows.session`."""
