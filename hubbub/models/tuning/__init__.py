"""Per-keyword adapters: small linear layers on the outputs of the default model."""
