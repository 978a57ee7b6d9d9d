"""What a command runs within: its context, its session, the stage loop and progress."""
