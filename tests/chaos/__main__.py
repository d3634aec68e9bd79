"""The long chaos run: python -m tests.chaos [SEED]."""

import sys
import tempfile
from pathlib import Path

from tests.chaos.run import Chaos

seed = int(sys.argv[1]) if sys.argv[1:] else 1
with tempfile.TemporaryDirectory() as folder, Chaos(Path(folder), seed) as chaos:
    problems = chaos.play(messages=1_000_000, labels=20_000, rounds=125)
    print(chaos.summary())
print("\n".join(problems) or "Nothing was lost or doubled.")
sys.exit(bool(problems))
