"""Times, sizes and shares as people read them."""

_TIME_UNITS = ((10**9, "s"), (10**6, "ms"), (10**3, "us"))
_SIZE_UNITS = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"))


def time_text(nanoseconds: float) -> str:
    for size, unit in _TIME_UNITS:
        if abs(nanoseconds) >= size:
            return f"{nanoseconds / size:.3f} {unit}"
    return f"{nanoseconds:.0f} ns"


def size_text(byte_count: float) -> str:
    for size, unit in _SIZE_UNITS:
        if abs(byte_count) >= size:
            return f"{byte_count / size:.2f} {unit}"
    return f"{byte_count:.0f} B"


def share(part: float, whole: float) -> float:
    return round(part / whole, 6) if whole else 0.0


def portion_text(part_ns: float, whole_ns: float) -> str:
    """As in `1.200 ms (12.0%)`."""
    return f"{time_text(part_ns)} ({share(part_ns, whole_ns):.1%})"
