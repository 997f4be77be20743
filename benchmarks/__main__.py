"""Run benchmark suites. A suite is a module here with a ``rows(wanted)`` generator."""

import argparse
import pkgutil
import re
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
COLUMNS = ("job", "tdaflow", "compared with", "ratio", "target")


def main() -> None:
    suites = [module.name for module in pkgutil.iter_modules([str(HERE / "suites")])]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(suites)}")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--only", default="", help="run the jobs whose name holds this text")
    group.add_argument("--write", action="store_true", help=f"put the tables in {PAGE.name}")
    options = parser.parse_args()
    for suite in options.suites or [suite for suite in suites if suite != "large_matrix"]:
        module = import_module(f"benchmarks.suites.{suite}")
        columns = getattr(module, "COLUMNS", COLUMNS)
        lines = [f"| {' | '.join(columns)} |", "|---" * len(columns) + "|"]
        print(f"\n## {suite}\n", *lines, sep="\n")
        for row in module.rows(lambda n: options.only in n):
            lines.append(row.markdown())
            print(lines[-1], flush=True)
        if options.write:
            write(suite, "\n".join(lines))


def write(suite: str, table: str) -> None:
    """Replace what stands between the suite's two markers."""
    start, end = f"<!-- {suite} -->", f"<!-- /{suite} -->"
    page, found = re.subn(
        f"(?s){start}.*{end}", lambda _: f"{start}\n{table}\n{end}", PAGE.read_text("utf-8")
    )
    if not found:
        raise SystemExit(f"{PAGE} has no place for the table. Add the lines {start} and {end}.")
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
