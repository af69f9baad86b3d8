"""Mastodon: the hashtag and public timelines of one server."""
