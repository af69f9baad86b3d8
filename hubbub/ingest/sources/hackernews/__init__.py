"""Hacker News: polls Algolia's search, and loads 30 days of history."""
