"""Run the commands in docs/performance.md, and put each one's table under it.

    python benchmarks/regenerate.py                  # all: about 75 minutes, and 35 GB of disk
    python benchmarks/regenerate.py core.py 50000    # those that hold all these words

The cells lie in benchmarks/data, and are simulated where they are missing.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/performance.md"
#: A block with one command, and the table that follows it, if there is one yet.
MEASURED = re.compile(r"```sh\npython (benchmarks/(?!regenerate).*)\n```\n(\n(?:\|.*\n)+)?")


def table_of(command):
    print(command, file=sys.stderr)
    options = {"cwd": ROOT, "check": True, "stdout": subprocess.PIPE, "text": True}
    printed = subprocess.run([sys.executable, *shlex.split(command)], **options).stdout
    return "".join(line for line in printed.splitlines(keepends=True) if line.startswith("|"))


if __name__ == "__main__":
    for command, _ in MEASURED.findall(PAGE.read_text("utf-8")):
        if all(word in command for word in sys.argv[1:]):
            table, page = table_of(command), PAGE.read_text("utf-8")
            found = next(one for one in MEASURED.finditer(page) if one[1] == command)
            block = f"```sh\npython {command}\n```\n\n{table}"
            PAGE.write_text(page[: found.start()] + block + page[found.end() :], "utf-8")
