"""Reads saved posts, whatever collected them."""
