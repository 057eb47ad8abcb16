"""Pictures to try the app on, each with starter seeds."""
