"""The pan-tilt controller in the tests' closed loop, for each lens, frame rate and lag of the head.

python benchmarks/pointing.py
"""

import itertools
import sys
from pathlib import Path

from tabulate import tabulate

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from viewport import Viewport

rows = []
for lag, lens, rate in itertools.product((0.05, 0.1, 0.14), (10, 62, 100), (10, 30)):
    steps = [Viewport(lens).step(rate, at, lag=lag) for at in (0, 0.5, 0.55, 1)]
    overshoot, seconds = map(max, zip(*steps, strict=True))
    rows.append(
        [lag, lens, rate, f"{overshoot:.1%}", f"{seconds:.2f}", f"{Viewport(lens).crossing(rate, lag=lag):.1%}"]
    )
print(tabulate(rows, ["lag", "lens", "rate", "overshoot", "seconds to settle", "error while crossing"]))
