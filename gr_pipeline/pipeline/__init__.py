"""The stages of a workflow. Each says what is due and how to do one piece; the stage loop does the rest."""
