"""Trying the program out: `doctor`, its trial, and `demo`."""
