"""Detection, attribution and delivery of alerts."""
