"""The transformer encoder of the `balanced` model."""
