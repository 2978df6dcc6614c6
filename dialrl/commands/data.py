"""Download the real data sets, verify their checksums, and say whom to credit.

Examples:
  dialrl data fetch            all of them
  dialrl data fetch pydial     only CamRestaurants, SFRestaurants and Laptops11
  dialrl data list             which are here

They are kept under $DIALRL_DATA, or else in your cache folder. Files that are already there and
whole are not downloaded again. This is the only command that uses the network.
"""

from argparse import RawDescriptionHelpFormatter

from dialrl.domains.datasets import DataSet, data_sets
from dialrl.errors import UserError
from dialrl.terminal.console import say
from dialrl.terminal.flags import Parser

DATA_SETS = data_sets()
_ALSO_CALLED = {name.lower(): each.name for each in DATA_SETS.values() for name in each.domains}


def main(argv: list[str]) -> None:
    parser = Parser("dialrl data", description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["fetch", "list"])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(DATA_SETS))
    parser.add_argument("--mirror", metavar="URL", help="a server to use in place of github.com")
    given = parser.parse_intermixed_args(argv)
    chosen = [_named(name) for name in given.names] or list(DATA_SETS.values())
    if given.mirror is not None and not given.mirror.startswith(("http://", "https://")):
        raise UserError(f"--mirror {given.mirror} must start with http:// or https://.")

    for data_set in {each.name: each for each in chosen}.values():
        say(f"{data_set.name}: {data_set.about}", style="bold")
        if given.job == "fetch":
            from dialrl.domains.downloads import GITHUB, fetch

            for name, new in fetch(data_set, given.mirror or GITHUB):
                say(f"  {name}: {'downloaded' if new else 'already here'}, checksum verified")
        say(f"  Folder: {data_set.folder}{'' if data_set.is_present else ' (not fetched)'}")
        say(f"  Credit: {data_set.credit}")
        say(f"  Licence: {data_set.licence}")


def _named(name: str) -> DataSet:
    if found := DATA_SETS.get(_ALSO_CALLED.get(name.lower(), name.lower())):
        return found
    raise UserError(f"There is no data set called {name}. They are: {', '.join(DATA_SETS)}.")
