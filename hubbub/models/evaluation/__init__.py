"""Training, metrics, comparison and explanation of models."""
