"""Files in, one validated `Domain` out."""
