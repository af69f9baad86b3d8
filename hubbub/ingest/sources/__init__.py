"""Live sources: one package per service, listed in `registry`."""
