"""Finds and runs the real `ptoas`."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ptoc.support.errors import Error

# The programs already started for this build. A script named `ptoas` may call `ptoc-ptoas` again.
_STARTED = "_PTOC_PTOAS_STARTED"
_INSTALL = (
    "install PTOAS 0.60 or later with its VPTO back end (https://github.com/hw-native-sys/PTOAS), "
    "then put its `ptoas` on PATH or name it in PTOC_PTOAS"
)


@dataclass(frozen=True)
class Run:
    """How a run ended. A negative status is a signal."""

    status: int
    stdout: bytes = b""
    stderr: bytes = b""

    def complaint(self) -> str:
        """The line of stderr that says most about a failure."""
        lines = self.stderr.decode(errors="replace").strip().splitlines()
        errors = [line for line in lines if "error" in line.lower()]
        return next(iter(errors + lines), f"exit status {self.status}").strip()


@dataclass(frozen=True)
class Ptoas:
    path: str
    environment: Mapping[str, str]

    def capture(self, arguments: Sequence[str], stdin: bytes | None = None) -> Run:
        return self._run(arguments, stdin, subprocess.PIPE)

    def call(self, arguments: Sequence[str], stdin: bytes | None = None) -> Run:
        """Runs it on the caller's own streams."""
        return self._run(arguments, stdin, None)

    def _run(self, arguments: Sequence[str], stdin: bytes | None, output: int | None) -> Run:
        try:
            done = subprocess.run(
                [self.path, *arguments],
                input=stdin,
                stdout=output,
                stderr=output,
                env=self.environment,
                # The arguments may name descriptors, such as /dev/fd/63.
                close_fds=False,
            )
        except OSError as error:
            raise Error(f"cannot run {self.path}: {error.strerror}; {_INSTALL}") from None
        return Run(done.returncode, done.stdout or b"", done.stderr or b"")


def is_nested(environment: Mapping[str, str]) -> bool:
    """Whether this process was started by what another `ptoc-ptoas` took for `ptoas`."""
    return _STARTED in environment


def find_ptoas(environment: Mapping[str, str], own_path: str) -> Ptoas:
    """`PTOC_PTOAS`, or else the first `ptoas` on PATH that is not this program."""
    started = [path for path in environment.get(_STARTED, "").split(os.pathsep) if path]
    excluded = {os.path.realpath(own_path), *started}
    chosen = environment.get("PTOC_PTOAS")
    for path in _executables(chosen or "ptoas", os.get_exec_path(environment)):
        real_path = os.path.realpath(path)
        if real_path not in excluded and os.path.basename(real_path) != "ptoc-ptoas":
            return Ptoas(path, {**environment, _STARTED: os.pathsep.join([*started, real_path])})
        if chosen:
            raise Error(f"PTOC_PTOAS={chosen} leads back to ptoc-ptoas; name the real `ptoas`")
    if chosen:
        raise Error(f"PTOC_PTOAS={chosen} is not an executable file; {_INSTALL}")
    raise Error(f"cannot find `ptoas`; {_INSTALL}")


def _executables(name: str, directories: Sequence[str]) -> Iterator[str]:
    found = (shutil.which(name, path=directory or os.curdir) for directory in directories or [""])
    return filter(None, found)
