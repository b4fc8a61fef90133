"""The commands and their flags, read from the parsers."""

import argparse
from importlib import import_module

from ptoc.cli import main
from ptoc.cli import opt as _opt


def options_by_command():
    """For each command, its options; an option is the list of its spellings."""
    parsers = {"ptoc-opt": _opt._parser(with_help=False)}
    for name in main._COMMANDS:
        parsers[f"ptoc {name}"] = argparse.ArgumentParser()
        import_module(f"ptoc.cli.{name}").configure(parsers[f"ptoc {name}"])
    return {command: list(_options(parser)) for command, parser in parsers.items()}


def _options(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from _options(subparser)
        elif action.option_strings and action.dest != "help":
            yield action.option_strings
