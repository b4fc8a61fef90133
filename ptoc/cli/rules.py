"""`ptoc rules`."""

import argparse
import sys
from importlib.util import find_spec

from ptoc.rewrite.rules.loading import load_rules, shipped_files
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import Error, InputError
from ptoc.support.progress import progress_bar


def configure(parser: argparse.ArgumentParser) -> None:
    summary = "prove each rule for every value, mask and type, or show where it is wrong"
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    check = actions.add_parser("check", help=summary, description=summary)
    check.add_argument("files", metavar="FILE", nargs="*", help="default: the shipped rules")
    check.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=_seconds,
        default=30.0,
        help="for each question to z3 (default 30)",
    )


def execute(arguments: argparse.Namespace) -> int:
    rules = load_rules(arguments.files or shipped_files())
    if not rules:
        raise InputError(f"there is no rule to check in {', '.join(arguments.files)}")
    if find_spec("z3") is None:
        raise Error("checking rules needs z3: install it with `pip install 'ptoc[prove]'`")
    from ptoc.rewrite.rules.checking import check_rule

    findings = []
    with progress_bar("rules") as progress:
        for rule in rules:
            findings.append(check_rule(rule, arguments.timeout))
            progress(len(findings), len(rules))
    for finding in findings:
        rule = finding.rule
        if finding.outcome == "proved":
            print(f"{rule.name}: {finding.summary()}")
        else:
            message = f"rule '{rule.name}' is {finding.outcome}"
            print(Diagnostic("error", message, rule.location), file=sys.stderr)
            heading = "counterexample " if finding.outcome == "wrong" else ""
            print(heading + finding.detail, file=sys.stderr)
    proved = sum(finding.outcome == "proved" for finding in findings)
    print(f"{proved} of {len(rules)} rules hold")
    return 0 if proved == len(rules) else 1


def _seconds(text: str) -> float:
    try:
        if float(text) > 0:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a positive number, not '{text}'")
