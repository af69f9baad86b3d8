"""Fake servers for outside services, on loopback. Each follows its published protocol."""
