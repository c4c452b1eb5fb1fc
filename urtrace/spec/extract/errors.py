"""For maintainers: list the errors that each API's documentation gives for each function."""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from urtrace.spec import catalog
from urtrace.spec.failures import LISTS

# The comment before a declaration, and the function's name.
_UR = r"((?:^///.*\n)+)UR_APIEXPORT ur_result_t UR_APICALL\s+(\w+)"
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


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m urtrace.spec.extract.errors", description=__doc__
    )
    parser.add_argument("ur", type=Path, help="the newest ur_api.h")
    parser.add_argument("opencl", type=Path, help="a checkout of OpenCL-Docs")
    parser.add_argument("hip", type=Path, help="the newest hip_runtime_api.h")
    options = parser.parse_args()
    texts = {
        "ur": _commented(options.ur, _UR),
        "opencl": _specified(options.opencl),
        "hip": _commented(options.hip, _HIP),
    }
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for api, described in texts.items():
        spec = catalog.releases(api)[-1].spec
        errors = {name for name, value in spec.enums[spec.status or ""].values.items() if value}
        functions = {function.name for function in spec.functions if function.status}
        for name, text in described:
            if name in functions and (
                listed := [w for w in re.findall(r"\w+", text) if w in errors]
            ):
                found[name].update(dict.fromkeys(listed))
    lists = {name: " ".join(found[name]) for name in sorted(found)}
    LISTS.write_text(json.dumps(lists, indent=0) + "\n")


if __name__ == "__main__":
    main()
