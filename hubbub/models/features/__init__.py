"""Preprocessing, n-grams, lexicons and emoticons for the trainable estimators."""
