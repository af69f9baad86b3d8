"""Bluesky: Jetstream, counts from the AppView, and history from search."""
