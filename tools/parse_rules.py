"""Rewrites the parsed copy of the shipped rules. Run it after editing a `.rules` file."""

from ptoc.rewrite.rules.loading import PARSED, load_rules, parse_shipped, shipped_files
from ptoc.support.files import write_atomically

if __name__ == "__main__":
    count = len(load_rules(shipped_files()))
    write_atomically(PARSED, parse_shipped())
    print(f"{count} rules are in {PARSED.name}")
