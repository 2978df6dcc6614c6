"""Old names, until their callers have moved."""

from dialrl.runs.records import CHANGEABLE, flattened

__all__ = ["CHANGEABLE", "flattened"]
