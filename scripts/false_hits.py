"""Counts what the redactor finds in folders that should hold no live secret, or how many canaries it misses."""

import argparse
import re
import time
from collections import Counter
from pathlib import Path

from factory.redaction.canaries import leaks, make_canaries, make_registered
from factory.redaction.redactor import Redactor

TEST = re.compile(r"(?i)(^|[/_.-])(tests?|specs?|testdata|fixtures?|e2e)([/_.-]|$)")


def count_hits(folder: Path, show: bool) -> None:
    redactor = Redactor(b"")
    redactor.warm()
    counts: Counter[str] = Counter()
    began = time.process_time()
    for path in sorted(folder.rglob("*")):
        data = path.read_bytes() if path.is_file() and ".git" not in path.parts else b"\0"
        if b"\0" in data:
            continue
        text, name = data.decode(errors="replace"), str(path.relative_to(folder))
        hits = redactor.find(text)
        counts.update({"files": 1, "bytes": len(data), "tests" if TEST.search(name) else "others": len(hits)})
        counts["files hit"] += bool(hits)
        for hit in hits if show else ():
            print(f"  {name[-50:]} {hit.kind}: {text[max(0, hit.start - 30) : min(hit.end, hit.start + 50)]!r}")
    size = counts["bytes"] / 1e6
    print(
        f"{folder.name}: {counts['files']} files, {size:.1f} MB, {counts['others']} hits outside tests,"
        f" {counts['tests']} in tests, in {counts['files hit']} files; {size / (time.process_time() - began):.1f} MB/s"
    )


def count_misses(seeds: int) -> None:
    missed: Counter[str] = Counter()
    planted = 0
    for seed in range(seeds):
        redactor = Redactor(b"", {canary.secret: canary.name for canary in make_registered(seed)})
        for canary in make_canaries(seed):
            planted += 1
            missed[canary.name] += leaks(canary, redactor.text(f"output:\n{canary.text}\ndone"))
    print(f"{missed.total()} of {planted} canaries missed: {dict(+missed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="print each hit, which may be a real secret")
    parser.add_argument("--canaries", type=int, metavar="SEEDS", help="count the misses over this many seeds")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        count_hits(folder, arguments.show)
    if arguments.canaries:
        count_misses(arguments.canaries)
