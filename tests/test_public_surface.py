"""What is public is promised for ever. It is listed here, so that none comes or goes unseen."""

import ast
import inspect
import re
import subprocess
import sys
from importlib import import_module

import pytest

import ptoc
from tests.commands import options_by_command
from tests.manual import links, read, table_rows
from tests.shared_data import ROOT

NAMES = {
    "ptoc": """Error InputError __version__ analysis cost frontend matmul optimize parse passes
        profile prove rewrite run verify""",
    "ptoc.analysis": "ByteSource DemandedBytes KnownMasks MaskBits Provenance",
    "ptoc.passes": "Optimized Pass PassError Remarks Score",
    "ptoc.rewrite": """Attempt Editor KernelPass Loop PassContext ScopePass guard_loop peel_loop
        split_loop unroll_loop""",
    "ptoc.frontend": """Mask Pointer Scalar Value Variable Vector alloc bf16 build constant copy f16
        f32 full i8 i16 i32 i64 index kernel loop mask maximum minimum ops otherwise pointer ptr
        sync ui8 ui16 ui32 vecscope when where""",
    "ptoc.profile": "Answer MatmulShape Profile Table open",
    "ptoc.matmul": "Dispatch LaunchMap Plan Shape plan read_shapes",
}

# The arguments that may be given by position, then the keywords.
SIGNATURES = {
    "parse": ("source", ""),
    "optimize": (
        "source passes",
        "verify fast_math rules no_alias args blocks chip extra_passes time_limit prove",
    ),
    "run": ("source args", "kernel blocks strict step_limit"),
    "verify": (
        "before after",
        "kernel args blocks trials seed tolerance observe no_alias progress",
    ),
    "prove": ("before after", "kernel args blocks observe no_alias seed time_limit progress"),
    "cost": (
        "source",
        "chip args kernel blocks l2_hit_rate utilization_threshold ratio_threshold",
    ),
    "profile.open": ("path", "rank device progress"),
    "matmul.plan": (
        "m n k",
        """chip dtype out_dtype transpose_a transpose_b cores tile template splits optimizations
        bias batch groups scales nz_weights
        calibration""",
    ),
    "matmul.read_shapes": (
        "path",
        "dtype out_dtype transpose_a transpose_b bias batch groups scales nz_weights",
    ),
}

FLAGS = {
    "ptoc-opt": """-o -j --version -O -p --passes --fast-math --rules --verify --stats --stats=json
        --remarks --print-masks --print-demand --print-provenance --dead-part-elim --fold-constants
        --layout --peephole --memory-opt --scope-cse --hoist-invariants --strength-reduce --unroll
        --dead-ub --fuse-loops --fuse-scopes
        --align-broadcasts --insert-barriers --insert-sync --optimize-sync --bound-shapes
        --plan-ub --multi-buffer --inline --vectorize-scalar --optimize-copies --cut-tiles
        --rematerialize --schedule --vectorize --merge-scopes --split-input-file -split-input-file
        --verify-diagnostics -verify-diagnostics --mlir-print-op-generic -mlir-print-op-generic
        --mlir-print-ir-after-all -mlir-print-ir-after-all -O1 -O2 -O3
        --prove --split-tails --split-reductions --software-pipeline --scalar-opt
        --no-alias --arg --blocks
        --chip --load-pass-plugin -load-pass-plugin --extra-pass --time-limit --mlir-timing
        -mlir-timing --mlir-print-debuginfo -mlir-print-debuginfo""",
    "ptoc run": """--kernel --blocks --case --seed -o --output --save --strict --counts --trace
        --trace-limit --step-limit""",
    "ptoc verify": """--kernel --arg --blocks --trials --seed --tolerance --observe
        --no-alias --save""",
    "ptoc prove": "--kernel --arg --blocks --seed --observe --no-alias --save --time-limit --json",
    "ptoc cost": """--chip --arg --kernel --blocks --l2-hit-rate --utilization-threshold
        --ratio-threshold --json --html --trace --timeline --loop""",
    "ptoc rules": "--timeout",
    "ptoc profile": """--rank --device --limit --json --csv --table --show-sql -o --output --by
        --sort --reverse --match --exclude --core --step --timeout --chip --html --kernel --arg
        --percentiles --metric""",
    "ptoc matmul": """--json --chip --dtype --out-dtype --transpose-a --transpose-b --calibration
        --tile --cores --template --splits --multi-buffering --no-multi-buffering --l1-residency
        --no-l1-residency --padding --no-padding --shuffle-k --no-shuffle-k --preloading
        --no-preloading --scalar-elimination --no-scalar-elimination --emit --dynamic --shapes
        --profile -o --output --workers --map --bias --batch --groups --scales --nz-weights""",
}


@pytest.mark.parametrize("name", NAMES)
def test_exported_names(name):
    module = import_module(name)
    assert sorted(module.__all__) == sorted(NAMES[name].split())
    assert [each for each in module.__all__ if not hasattr(module, each)] == []
    assert not hasattr(module, "no_such_name")


def test_nothing_else_is_public():
    files = list((ROOT / "ptoc").rglob("*.py"))
    packages = {".".join(file.parent.relative_to(ROOT).parts) for file in files}
    assert {name for name in packages if vars(import_module(name)).get("__all__")} == set(NAMES)


def test_no_folder_imports_the_private_modules_of_another():
    trespasses = []
    for file in (ROOT / "ptoc").rglob("*.py"):
        folder = file.parent.relative_to(ROOT).parts
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for parts in ((prefix + each.name).split(".") for each in node.names):
                    private = [at for at, part in enumerate(parts) if re.match("_[a-z]", part)]
                    if parts[0] == "ptoc" and private:
                        home = tuple(parts[: private[0]])
                        if folder[: len(home)] != home:
                            trespasses.append((file.name, ".".join(parts)))
    assert trespasses == []


@pytest.mark.parametrize("name", NAMES)
def test_exported_names_are_documented(name):
    page = ROOT / "docs/api.md"
    text = " ".join(" ".join(row) for row in table_rows(page) if row[0] == f"`{name}`")
    if name == "ptoc.frontend":
        text += "".join(read(path) for path, _ in links(page, text))
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))
    assert set(import_module(name).__all__) - words == set()


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    module, _, function = f"ptoc.{name}".rpartition(".")
    parameters = inspect.signature(getattr(import_module(module), function)).parameters.values()
    positional, keywords = (names.split() for names in SIGNATURES[name])
    assert [each.name for each in parameters if each.kind != each.KEYWORD_ONLY] == positional
    assert {each.name for each in parameters if each.kind == each.KEYWORD_ONLY} == set(keywords)


def test_flags():
    found = {
        command: {flag for option in options for flag in option}
        for command, options in options_by_command().items()
    }
    assert found == {command: set(flags.split()) for command, flags in FLAGS.items()}


def test_errors_have_one_base():
    assert issubclass(ptoc.InputError, ptoc.Error)
    assert issubclass(ptoc.passes.PassError, ptoc.Error)


def test_importing_loads_no_dependency():
    script = "import sys, ptoc, ptoc.analysis, ptoc.passes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ptoc.passes" in loaded
    assert {"xdsl", "numpy", "lark", "tqdm", "z3", "bs4", "ijson"}.isdisjoint(loaded)
