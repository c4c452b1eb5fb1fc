"""For maintainers: list the errors that an API's documentation gives for each function."""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from urtrace.spec import APIS, catalog, overlay
from urtrace.spec.failures import LISTS

# The comment before a declaration, and the function's name.
_ANNOTATED = r"((?:^///.*\n)+)\w+_APIEXPORT \w+_result_t \w+_APICALL\s+(\w+)"
_HIP = r"(/\*\*(?:(?!\*/)[\s\S])*\*/)[^;{}/]*?\bhipError_t\s+(\w+)\s*\("


def _commented(header: Path, pattern: str) -> Iterator[tuple[str, str]]:
    for comment, name in re.findall(pattern, header.read_text(), re.MULTILINE):
        yield name, comment.partition("@return")[2]


def _specified(docs: Path) -> Iterator[tuple[str, str]]:
    """In the core, a reference page covers a few functions. In an extension, a function's errors
    follow its declaration."""
    for page in sorted(docs.glob("api/*.asciidoc")):
        for part in page.read_text().split("[open,refpage=")[1:]:
            text = part.split("\n--\n")[1] if "\n--\n" in part else ""
            errors = text[max(0, text.find("CL_SUCCESS")) :]
            yield from ((name, errors) for name in re.findall(r"protos/(cl[A-Z]\w+)\.txt", text))
    for page in sorted(docs.glob("extensions/*.asciidoc")):
        parts = re.split(
            r"^\w+[ *]+(?:CL_API_CALL +)?(cl[A-Z]\w+) ?\(", page.read_text(), flags=re.MULTILINE
        )
        yield from zip(parts[1::2], parts[2::2], strict=True)


def _described(api: str, source: Path) -> Iterator[tuple[str, str]]:
    for name in overlay.load(api).headers:
        if (header := source.with_name(name)).exists():
            yield from _commented(header, _ANNOTATED)
    if api == "opencl":
        yield from _specified(source)
    elif api == "hip":
        yield from _commented(source, _HIP)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m urtrace.spec.extract.errors", description=__doc__
    )
    parser.add_argument("api", choices=APIS)
    parser.add_argument("source", type=Path, help="the newest main header, or OpenCL-Docs")
    options = parser.parse_args()
    spec = catalog.releases(options.api)[-1].spec
    errors = {name for name, value in spec.enums[spec.status or ""].values.items() if value}
    functions = {function.name for function in spec.functions if function.status}
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for name, text in _described(options.api, options.source):
        if name in functions and (listed := [w for w in re.findall(r"\w+", text) if w in errors]):
            found[name].update(dict.fromkeys(listed))
    lists = json.loads(LISTS.read_text()) | {name: " ".join(found[name]) for name in found}
    LISTS.write_text(json.dumps(lists, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
