"""Statistics on curves."""
