"""A parser of flags whose complaints are one plain line."""

import argparse
from typing import NoReturn

from dialrl.errors import UserError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")
