"""Feeds mutated inputs to each of ptoc's parsers, and reports all that is not a clean refusal.

    python -m tools.fuzz_parsers --count 100000 --seed 1 --save findings/

A parser may accept an input or raise `ptoc.Error`. Any other exception is a finding, as are a
warning and running past `--timeout`. Accepted IR must print as text that reads back the same,
and an accepted kernel must come through `-O` with the same results.
"""

import argparse
import json
import random
import re
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import ptoc
from ptoc.dialects.api import print_module
from tools.cpu_limit import OutOfTime, cpu_limit
from tools.fuzz._program import generate

ROOT = Path(__file__).resolve().parent.parent

_TOKEN = re.compile(rb'\s+|"[^"\n]*"|[%!#@^]?[\w.$]+|->|.', re.DOTALL)
_NUMBER = re.compile(rb"\d+(?:\.\d+)?")
_NUMBERS = (
    *b"0 1 -1 2 3 255 256 65536 2147483648 18446744073709551616 0x7F 0xFFFFFFFFFFFFFFFFF".split(),
    *b"0.5 -0.0 1.0e308 1.0e999 1e-400 nan inf true".split(),
    b"9" * 5000,
)
_JUNK = (
    *b'" \\ { } ( ) [ ] < > , : = % # ! @ ^ ? * - // [] {} () "" null'.split(),
    *(text.encode() for text in ("\ufeff", "中文", "²", "٣", "，", "\r", "\n", "\0")),
    b"\xff",
    *(bracket * 2000 for bracket in (b"(", b"[", b"{", b"<")),
)
_SIMULATOR_LOG = b"""\
[info] [00000100] (PC: 0x1000) SCALAR   : (Binary: 0x01) (ID: 000001) MOVK  XD:X0=0x10, IMM:0,
[info] [00000104] (PC: 0x1004) MTE2     : (Binary: 0x02) (ID: 000002) MOV_OUT_TO_UB  XD:X1=0,
[info] [00000160] (PC: 0x1008) RVECLD   : (Binary: 0x03) (ID: 000003) RV_VLDS  Vd[0], Sn[1]=0x0,
[info] [00000170] (PC: 0x100c) RVECEX   : (Binary: 0x04) (ID: 000004) RV_VADD  Dtype: F32
[info] [00000190] (PC: 0x1010) PUSHQ    : (Binary: 0x05) (ID: 000005) VF  vf_execute_time: 40,
"""


@dataclass(frozen=True)
class Target:
    file_name: str
    seeds: Callable[[Path], list[bytes]]
    """Well-formed inputs; it is given a scratch folder."""
    read: Callable[[Path], None]


@dataclass
class Outcome:
    verdicts: Counter[str] = field(default_factory=Counter)
    findings: dict[str, bytes] = field(default_factory=dict)
    """The shortest input seen for each kind of failure."""


def _ir_seeds(scratch: Path) -> list[bytes]:
    files = sorted((ROOT / "lit_tests" / "dialects").glob("*.mlir"))
    parts = (part for file in files for part in file.read_bytes().split(b"// -----\n"))
    seeds = [re.sub(rb"(?m)^ *//.*\n", b"", part) for part in parts]
    legal = [form for seed in seeds for form in _both_forms(seed)]
    # Mutants of a legal input reach deeper, so those get most of the turns.
    return seeds + 3 * legal


def _both_forms(text: bytes) -> list[bytes]:
    try:
        return [text, print_module(ptoc.parse(text.decode()), generic=True).encode()]
    except ptoc.Error:
        return []


def _read_ir(path: Path) -> None:
    module = ptoc.parse(path)
    text = print_module(module)
    try:
        again = [ptoc.parse(text), ptoc.parse(print_module(module, generic=True))]
    except ptoc.Error as error:
        raise AssertionError(f"printed text is refused: {error.diagnostic.message}") from None
    if any(print_module(each) != text for each in again):
        raise AssertionError("printed text reads back as another module")


def _kernel_seeds(scratch: Path) -> list[bytes]:
    return [generate(random.Random(number), size=6).encode() for number in range(200)]


def _optimize_kernel(path: Path) -> None:
    """A mutant that still parses is an odd kernel, such as the generator would never write."""
    before = ptoc.parse(path)
    try:
        after = ptoc.parse(ptoc.optimize(before).text)
    except ptoc.Error as error:
        raise AssertionError(f"-O fails on legal input: {error.diagnostic.message}") from None
    if not after.is_structurally_equivalent(before):
        verdict = ptoc.verify(before, after, trials=2)
        if not verdict:
            raise AssertionError(f"-O changes the kernel: {verdict.cause}")


def _rule_seeds(scratch: Path) -> list[bytes]:
    from ptoc.rewrite.rules.loading import shipped_files

    seeds = []
    for file in shipped_files():
        text = re.sub(rb"(?m)^//.*\n", b"", file.read_bytes())
        header, *rules = re.split(rb"(?m)^(?=\S*\s*rule )", text)
        seeds += [header + rule for rule in rules]
    return seeds


def _read_rules(path: Path) -> None:
    from ptoc.rewrite.rules.loading import load_rules

    load_rules([path])


def _chip_seeds(scratch: Path) -> list[bytes]:
    files = sorted((ROOT / "ptoc" / "target" / "builtin").glob("*.toml"))
    return [file.read_bytes() for file in files]


def _read_chip(path: Path) -> None:
    from ptoc.target.chips import load_chip

    load_chip(path)


def _launch_map_seeds(scratch: Path) -> list[bytes]:
    path = scratch / "seed.json"
    ptoc.matmul.LaunchMap.build([(16, 64, 64), (512, 512, 256)], workers=1).save(path)
    return [path.read_bytes()]


def _read_launch_map(path: Path) -> None:
    _repair_checksum(path)
    launch_map = ptoc.matmul.LaunchMap.load(path)
    launch_map.lookup(16, 64, 64)
    launch_map.lookup(100, 100, 100)


def _repair_checksum(path: Path) -> None:
    """Otherwise the checksum would stop every mutant before its fields are read."""
    from ptoc.matmul._launch_map import _checksum

    try:
        document = json.loads(path.read_bytes())
        document["checksum"] = _checksum(document["chip"], document["kernels"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return
    path.write_text(json.dumps(document))


def _read_simulator_log(path: Path) -> None:
    with ptoc.profile.open(path) as profile:
        profile.top()
        profile.diagnose()


TARGETS = {
    "ir": Target("input.mlir", _ir_seeds, _read_ir),
    "kernels": Target("kernel.mlir", _kernel_seeds, _optimize_kernel),
    "rules": Target("input.rules", _rule_seeds, _read_rules),
    "chips": Target("chip.toml", _chip_seeds, _read_chip),
    "launch-maps": Target("map.json", _launch_map_seeds, _read_launch_map),
    "simulator-logs": Target(
        "core0.veccore0.instr_log.dump", lambda scratch: [_SIMULATOR_LOG], _read_simulator_log
    ),
}


def _kind(token: bytes) -> bytes:
    return b"0" if token[:1].isdigit() else b"a" if token[:1].isalpha() else token[:1]


class Mutator:
    def __init__(self, seeds: Sequence[bytes], rng: random.Random) -> None:
        self._seeds = seeds
        self._rng = rng
        self._words: dict[bytes, list[bytes]] = {}
        for word in sorted({word for seed in seeds for word in _TOKEN.findall(seed)}):
            self._words.setdefault(_kind(word), []).append(word)

    def mutant(self) -> bytes:
        data = self._rng.choice(self._seeds)
        edits = (self._edit_token, self._edit_number, self._edit_line, self._edit_bytes)
        for edit in self._rng.choices(edits, (6, 2, 2, 1), k=self._rng.choice((1, 1, 1, 2, 4))):
            data = edit(data) if data else data
        return data

    def _edit_token(self, data: bytes) -> bytes:
        rng, tokens = self._rng, _TOKEN.findall(data)
        at = rng.choice([i for i, token in enumerate(tokens) if not token.isspace()] or [0])
        old = tokens[at]
        similar = rng.choice(self._words.get(_kind(old), [old]))
        nearby = rng.choice([token for token in tokens if _kind(token) == _kind(old)])
        junk = rng.choice(_JUNK)
        tokens[at] = rng.choice(
            (similar, similar, nearby, nearby, b"", old + old, junk, old + junk)
        )
        return b"".join(tokens)

    def _edit_number(self, data: bytes) -> bytes:
        if not (numbers := list(_NUMBER.finditer(data))):
            return data
        old = self._rng.choice(numbers)
        return data[: old.start()] + self._rng.choice(_NUMBERS) + data[old.end() :]

    def _edit_line(self, data: bytes) -> bytes:
        rng, lines = self._rng, data.splitlines(keepends=True)
        line = lines.pop(rng.randrange(len(lines)))
        foreign = rng.choice(rng.choice(self._seeds).splitlines(keepends=True))
        for each in rng.choice(([], [line], [line, line], [line, foreign])):
            lines.insert(rng.randint(0, len(lines)), each)
        return b"".join(lines)

    def _edit_bytes(self, data: bytes) -> bytes:
        rng = self._rng
        at = rng.randrange(len(data))
        return data[:at] + rng.choice((b"", data[at + 1 :], rng.randbytes(1) + data[at + 1 :]))


def fuzz(target: Target, count: int, seed: int, timeout: float = 10) -> Outcome:
    outcome = Outcome()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, target.file_name)
        mutator = Mutator(target.seeds(Path(scratch)), random.Random(seed))
        for _ in range(count):
            path.write_bytes(data := mutator.mutant())
            try:
                with cpu_limit(timeout), warnings.catch_warnings(action="error"):
                    target.read(path)
                outcome.verdicts["accepted"] += 1
            except ptoc.Error as error:
                str(error)  # Showing the diagnostic must not fail either.
                outcome.verdicts["refused"] += 1
            except (Exception, OutOfTime) as error:
                outcome.verdicts["failed"] += 1
                key = _summary(error)
                outcome.findings[key] = min(outcome.findings.get(key, data), data, key=len)
    return outcome


def _summary(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = re.sub(r"\d+", "N", str(error))[:100]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {message}"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", choices=TARGETS, action="append", help="default: all parsers")
    parser.add_argument("--count", type=int, default=5000, help="inputs, over all the parsers")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=10, help="CPU seconds for one input")
    parser.add_argument("--save", type=Path, help="a folder for the inputs that fail")
    arguments = parser.parse_args(argv)

    names, failed = arguments.only or list(TARGETS), False
    for name in names:
        target = TARGETS[name]
        outcome = fuzz(target, arguments.count // len(names), arguments.seed, arguments.timeout)
        counts = (f"{outcome.verdicts[each]} {each}" for each in ("accepted", "refused", "failed"))
        print(f"{name}: {', '.join(counts)}", flush=True)
        for index, (summary, data) in enumerate(outcome.findings.items()):
            failed = True
            print(f"  {index}: {summary}")
            if arguments.save:
                arguments.save.mkdir(parents=True, exist_ok=True)
                (arguments.save / f"{index}-{target.file_name}").write_bytes(data)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
