"""From an Ascend profile to the kernel worth fixing, and why.

with ptoc.profile.open("ascend_pytorch_profiler_0.db") as profile:
    for row in profile.top(by="type").records():
        print(row["name"], row["total_ns"])

`readers/` load any format into a `Capture`, of which `queries/` and `diagnosis/` make an `Answer`.
`ask/` picks the query for a question in words. Start at `api.Profile`.
"""

from ptoc.profile.answer import Answer, Table
from ptoc.profile.api import Profile, open
from ptoc.profile.shapes import MatmulShape

__all__ = ["Answer", "MatmulShape", "Profile", "Table", "open"]
