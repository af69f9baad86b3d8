"""Postgres: the schema's users, every query, and the private server."""
