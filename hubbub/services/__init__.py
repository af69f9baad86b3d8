"""Use cases, each written once for the Python API, the CLI and the dashboard."""
