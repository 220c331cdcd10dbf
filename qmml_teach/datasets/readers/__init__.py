"""The readers of a user's own tables and structures."""
