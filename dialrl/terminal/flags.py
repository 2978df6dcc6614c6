from dialrl.terminal.console import Parser

__all__ = ["Parser"]
