"""Rebuilds the weights of the pretrained models. See "Training" in docs/model-card.md."""
