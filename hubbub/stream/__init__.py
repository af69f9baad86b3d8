"""Scores and stores batches, either in the same process (direct mode) or through Kafka."""
