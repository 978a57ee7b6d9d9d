"""Publishing to git and Hugging Face, and checking the set-up."""
