"""Scores, alerts and events over time."""
