"""Themes: the subjects within one keyword's mentions, discovered or saved by a user."""
