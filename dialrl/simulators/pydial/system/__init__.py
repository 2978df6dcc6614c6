"""The system's side: the tracker, the views, and the acts that actions stand for."""
