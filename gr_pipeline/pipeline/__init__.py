"""The stages of a workflow. Each says what is due and how to do one piece; the loop does the rest."""
