"""One decoder per JSON schema, shared by archives and live sources. See `registry`."""
