"""What the algorithms are built from: networks, replay and the tricks for speed."""
