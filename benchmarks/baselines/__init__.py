"""Baseline pipelines that Hubbub is measured against."""
