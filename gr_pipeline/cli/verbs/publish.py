"""Commands that publish to git and Hugging Face, and check the set-up."""
