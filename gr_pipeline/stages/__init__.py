"""The stages that are no single holder's, and the one table of their order."""
