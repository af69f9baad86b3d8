"""Loaders for labeled data, label mappings and train/test splits."""
