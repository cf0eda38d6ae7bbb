#!/usr/bin/env python3
"""Check that every crate which Wend ships may be shipped under a permissive licence.

With --notices, also print the licence texts that must accompany a binary.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

ALLOWED_LICENCES = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
}
# The binary, and the plugins that it embeds.
SHIPPED_PACKAGES = {"wend", "retry", "wend-http"}
NOTICE_FILE_PATTERN = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)

Crate = dict[str, Any]


def is_allowed(expression: str) -> bool:
    """Return whether the SPDX `expression` can be satisfied with ALLOWED_LICENCES alone.

    >>> [is_allowed(text) for text in ("MIT/GPL-3.0", "(GPL-3.0 OR MIT) AND Zlib", "GPL-3.0 AND Zlib OR ISC")]
    [True, True, True]
    >>> [is_allowed(text) for text in ("", "MIT AND GPL-3.0", "(MIT OR ISC) AND (MPL-2.0)", "MIT WITH anything")]
    [False, False, False, False]
    """
    if innermost_group := re.search(r"\(([^()]*)\)", expression):
        replacement = "MIT" if is_allowed(innermost_group[1]) else "disallowed"
        return is_allowed(expression.replace(innermost_group[0], replacement))
    for alternative in re.split(r" OR |/", expression):
        if all(licence.strip() in ALLOWED_LICENCES for licence in alternative.split(" AND ")):
            return True
    return False


def list_shipped_crates() -> list[Crate]:
    """Return the third-party crates that SHIPPED_PACKAGES depend on, on any platform."""
    command = ["cargo", "metadata", "--format-version=1", "--locked"]
    metadata = json.loads(subprocess.check_output(command, cwd=Path(__file__).parent))
    crates_by_id = {crate["id"]: crate for crate in metadata["packages"]}
    dependencies_by_id = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    member_ids = metadata["workspace_members"]
    pending_ids = [member_id for member_id in member_ids if crates_by_id[member_id]["name"] in SHIPPED_PACKAGES]
    visited_ids = set()
    while pending_ids:
        crate_id = pending_ids.pop()
        if crate_id in visited_ids:
            continue
        visited_ids.add(crate_id)
        for dependency in dependencies_by_id[crate_id]:
            if any(entry["kind"] != "dev" for entry in dependency["dep_kinds"]):
                pending_ids.append(dependency["pkg"])
    crates = [crates_by_id[crate_id] for crate_id in visited_ids]
    return sorted((crate for crate in crates if crate["source"]), key=format_crate_name)


def format_crate_name(crate: Crate) -> str:
    return f"{crate['name']} {crate['version']} ({crate['license']})"


def read_notices(crate: Crate) -> list[str]:
    """Return the distinct licence texts of `crate`, including those of bundled C libraries in subdirectories."""
    texts = []
    for path in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
        if NOTICE_FILE_PATTERN.match(path.name) and path.is_file() and path.suffix != ".rs":
            texts.append(path.read_text(encoding="utf-8", errors="replace").strip())
    return list(dict.fromkeys(texts))


def print_notices(crates: list[Crate]) -> None:
    """Print each distinct licence text once, after the names of the `crates` that contain it."""
    crate_names_by_text = defaultdict(list)
    for crate in crates:
        for text in read_notices(crate) or ["These crates declare their licences, but include no licence text."]:
            crate_names_by_text[text].append(format_crate_name(crate))
    for text, crate_names in crate_names_by_text.items():
        print("=" * 100, *crate_names, "", text, "", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notices", action="store_true")
    arguments = parser.parse_args()
    crates = list_shipped_crates()
    rejected_names = [format_crate_name(crate) for crate in crates if not is_allowed(crate["license"] or "")]
    if rejected_names:
        sys.exit("\n  ".join(["error: these crates have no licence in ALLOWED_LICENCES:", *rejected_names]))
    print(f"all {len(crates)} crates have permissive licences", file=sys.stderr)
    if arguments.notices:
        print_notices(crates)


if __name__ == "__main__":
    main()
