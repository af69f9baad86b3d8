"""File discovery, decompression, decoding and table parsing."""
