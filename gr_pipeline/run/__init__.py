"""Opening the workspace for a command, and the loop that every stage runs."""
