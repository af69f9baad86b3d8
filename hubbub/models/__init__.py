"""Sentiment models: inference, training, evaluation and tuning. No module uses a database."""
