"""Random samples, their labels, and the bias-corrected shares that follow."""
