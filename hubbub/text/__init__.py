"""Text normalization, query parsing, keyword matching and target masking."""
