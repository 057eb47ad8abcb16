"""DProbWS by sweeps on the grid, for volumes in which edges to labels keep every walk short."""
