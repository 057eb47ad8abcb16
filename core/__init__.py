"""Everything that works without a window. Nothing here imports Qt."""
