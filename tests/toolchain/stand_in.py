"""A stand-in for `ptoas`. It records each call, and its output is a copy of its input.

STAND_IN_RECORD names the record. STAND_IN_FAIL lists the kinds of run that fail, and
STAND_IN_LOWERED names a file to give as the result of lowering.
"""

import json
import os
import signal
import sys

FAILURE_STATUS = 7


def kind_of(arguments, source):
    if "--emit-vpto" in arguments:
        return "lower"
    return "back-end" if source.endswith("optimized.mlir") else "original"


def main(arguments):
    output = arguments[arguments.index("-o") + 1] if "-o" in arguments else "-"
    sources = [word for word in arguments if word.endswith((".pto", ".mlir")) and word != output]
    source = sources[-1] if sources else "-"
    kind = kind_of(arguments, source)
    data = b"ptoas 0.60\n"
    if "--version" not in arguments:
        with open(0 if source == "-" else source, "rb") as file:
            data = file.read()
    with open(os.environ["STAND_IN_RECORD"], "a") as record:
        call = {"kind": kind, "arguments": arguments, "input": data.decode(errors="replace")}
        print(json.dumps(call), file=record)

    failures = os.environ.get("STAND_IN_FAIL", "").split()
    if "crash" in failures:
        os.kill(os.getpid(), signal.SIGUSR1)
    if "generic" in failures and "--mlir-print-op-generic" in arguments:
        print("Unknown command line argument '--mlir-print-op-generic'.", file=sys.stderr)
        return 1
    if kind in failures:
        print(f"{source}: error: {kind} failed", file=sys.stderr)
        return FAILURE_STATUS
    if "chatter" in failures:
        print(f"{source}: warning: from {kind}", file=sys.stderr)
    if kind == "lower" and "STAND_IN_LOWERED" in os.environ:
        with open(os.environ["STAND_IN_LOWERED"], "rb") as file:
            data = file.read()
    with open(1 if output == "-" else output, "wb") as file:
        file.write(data)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
