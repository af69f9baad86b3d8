"""Turns stored rows into reports, corrected shares, alerts and their causes."""
