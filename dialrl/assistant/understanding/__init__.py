"""From a typed line to its wishes and questions, by rules. `reader.py` lists the steps."""
