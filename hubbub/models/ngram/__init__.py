"""The linear model behind `fast`: hashed words, word bigrams and character n-grams."""
