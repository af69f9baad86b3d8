"""Archive readers and live sources."""
