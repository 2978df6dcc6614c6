"""Download the real data sets, verify their checksums, and say whom to credit.

Examples:
  dialrl data fetch            all of them
  dialrl data fetch NAME       one data set, by its name or that of a domain in it
  dialrl data list             their names and sizes, and which are here

They are kept under $DIALRL_DATA, or else in your cache folder. Files that are already there and
whole are not downloaded again, so a fetch that was cut off goes on where it stopped. This is the
only command that uses the network.
"""

from argparse import RawDescriptionHelpFormatter

from dialrl.config.presets import Presets
from dialrl.domains.datasets import DataSet, data_sets
from dialrl.errors import UserError
from dialrl.registry import targets
from dialrl.terminal.console import Parser, say
from dialrl.text import suggestion


def main(argv: list[str]) -> None:
    parser = Parser("dialrl data", description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["fetch", "list"])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(data_sets()))
    parser.add_argument("--mirror", metavar="URL", help="a server to use in place of github.com")
    parser.add_argument("--config-dir", metavar="DIR", help="also serve the simulators in DIR")
    given = parser.parse_intermixed_args(argv)
    Presets(given.config_dir).register_all()
    known = data_sets(targets("sim"))
    chosen = [_named(name, known) for name in given.names] or list(known.values())
    if given.mirror is not None and not given.mirror.startswith(("http://", "https://")):
        raise UserError(f"--mirror {given.mirror} must start with http:// or https://.")

    for data_set in {each.name: each for each in chosen}.values():
        say(f"{data_set.name}: {data_set.about}", style="bold")
        say(f"  Download: up to {data_set.megabytes:g} MB")
        if given.job == "fetch":
            from dialrl.domains.downloads import GITHUB, fetch

            for name, new in fetch(data_set, given.mirror or GITHUB, _say_progress):
                say(f"  {name}: {'downloaded' if new else 'already here'}, checksum verified")
        say(f"  Folder: {data_set.folder}{'' if data_set.is_present else ' (not fetched)'}")
        say(f"  Credit: {data_set.credit}")
        say(f"  Licence: {data_set.licence}")


def _say_progress(done: int, total: int) -> None:
    if 20 * done // total > 20 * (done - 1) // total:
        say(f"  {done} of {total} calls", style="dim")


def _named(name: str, known: dict[str, DataSet]) -> DataSet:
    names = {alias: each for each in known.values() for alias in (each.name, *each.domains)}
    if found := {alias.lower(): each for alias, each in names.items()}.get(name.lower()):
        return found
    hint = suggestion(name, names)
    raise UserError(f"There is no data set called {name}.{hint} They are: {', '.join(known)}.")
