"""Icons and other files that the app shows."""
