"""Trainable estimators, one per method, and their registry."""
