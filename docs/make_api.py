#!/usr/bin/env python3
"""Writes docs/api.md from the public headers. With --check, fails if that page is stale instead."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include" / "gappykl"
PAGE = ROOT / "docs" / "api.md"

PREAMBLE = """# C API reference

`python3 docs/make_api.py` makes this page from the headers in `include/gappykl/`, so edit those.
[library.md](library.md) shows the calls at work. The macros `GKL_VERSION_MAJOR`, `GKL_VERSION_MINOR` and
`GKL_VERSION_PATCH` give the version of the headers."""

COMMENT = re.compile(r"/\*(.*?)\*/", re.DOTALL)
ENUMERATOR = re.compile(r"(GKL_\w+) = (\d+),?[ \t]*(?:/\*(.*?)\*/)?", re.DOTALL)
SYMBOL = re.compile(r"\b(?:gkl|GKL)_\w+(?:\(\))?")
# A comment that starts a line, or a declaration up to its semicolon. Comments inside it may hold semicolons.
ITEM = re.compile(
    r"^/\*(?P<comment>.*?)\*/|^(?P<declaration>(?:typedef|GKL_API)\b(?:/\*.*?\*/|[^;])*;)",
    re.DOTALL | re.MULTILINE,
)


def prose(comment: str) -> str:
    """A comment's text as Markdown."""
    lines = (re.sub(r"^\s*\* ?", "", line).rstrip() for line in comment.strip().splitlines())
    escaped = re.sub(r"`[^`]*`|\*", lambda m: r"\*" if m[0] == "*" else m[0], "\n".join(lines))
    return SYMBOL.sub(r"`\g<0>`", escaped)


def name_of(declaration: str) -> str:
    code = COMMENT.sub("", declaration)
    return str(re.findall(r"\bgkl_\w+(?=\)?\(|;)", code)[0])


def table_of(enum: str) -> str:
    rows = [
        f"| `{name}` | {value} | {' '.join(prose(comment).split())} |"
        for name, value, comment in ENUMERATOR.findall(enum)
    ]
    return "\n".join(["| Name | Value | Meaning |", "|---|---|---|", *rows])


def listing(declarations: list[str]) -> str:
    """Without GKL_API, and with continued lines still aligned."""
    mark = "GKL_API "
    lines = [
        line[len(mark) :] if declaration.startswith(mark) else line
        for declaration in declarations
        for line in declaration.splitlines()
    ]
    return "\n".join(["```h", *lines, "```"])


def entries(header: str) -> Iterator[tuple[str, list[str]]]:
    """Each comment, with the declarations that follow it without a blank line. Either may be empty."""
    comment, end = "", 0
    declarations: list[str] = []
    for item in ITEM.finditer(header):
        if end and (item["comment"] or header.count("\n", end, item.start()) > 1):
            yield comment, declarations
            comment, declarations = "", []
        if item["comment"]:
            comment = prose(item["comment"])
        else:
            declarations.append(item["declaration"])
        end = item.end()
    yield comment, declarations


def paragraphs(path: Path) -> Iterator[str]:
    yield f"## `<gappykl/{path.name}>`"
    for comment, declarations in entries(path.read_text()):
        if not declarations:
            yield "#" + comment if comment.startswith("## ") else comment
        elif declarations[0].startswith("typedef struct"):
            yield from (comment or "The handles are opaque.", listing(declarations))
        else:
            yield "#### " + ", ".join(f"`{name_of(declaration)}`" for declaration in declarations)
            if declarations[0].startswith("typedef enum"):
                yield from (comment, *map(table_of, declarations))
            else:
                yield from (listing(declarations), comment)


def page() -> str:
    parts = [part for path in sorted(HEADERS.glob("*.h")) for part in paragraphs(path) if part]
    return "\n\n".join([PREAMBLE, *parts]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if the page would change")
    if not parser.parse_args().check:
        PAGE.write_text(page())
    elif not PAGE.exists() or PAGE.read_text() != page():
        sys.exit("docs/api.md is stale: run python3 docs/make_api.py")


if __name__ == "__main__":
    main()
