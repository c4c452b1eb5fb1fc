"""Coverage-guided fuzzing of the reader. It is not part of the test suite.

    pip install atheris
    python -m tests.fuzz.fuzz_reader TRACE -max_total_time=600

TRACE is a small finished trace. Each input is a list of edits to a copy of it: to a file as it is,
to the records and heap where no checksum guards them, or to the numbers in a spec.
"""

import re
import shutil
import sys
import tempfile
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["urtrace.read", "urtrace.analysis"]):
    import urtrace
    from tests.read.tampering import as_live, mutated
    from urtrace.analysis.batch import batches
    from urtrace.analysis.pandas_values import to_python


def damage(path, data):
    source = atheris.FuzzedDataProvider(data)

    def edits():
        return [
            (source.ConsumeUInt(2) / 65536, source.ConsumeBytes(source.ConsumeIntInRange(1, 4)))
            for _ in range(source.ConsumeIntInRange(0, 12))
        ]

    calls = max((path / "calls").iterdir(), key=lambda file: file.stat().st_size)
    match source.ConsumeIntInRange(0, 4):
        case 0:
            file = source.PickValueInList(sorted(f for f in path.rglob("*") if f.is_file()))
            changed = mutated(file.read_bytes(), edits())
            file.write_bytes(changed[: len(changed) - source.ConsumeUInt(1)])
        case 1:
            notes = b"".join(file.read_bytes() for file in (path / "processes").iterdir())
            digest = source.PickValueInList(re.findall(rb"spec=\d+ \w+ (\w+)", notes))
            spec = path / "contents" / digest.decode()
            parts = re.split(rb"(?<=[:\[,])(\d+)", zlib.decompress(spec.read_bytes()))
            for share, new in edits():
                parts[int(share * (len(parts) - 1)) | 1] = b"%d" % int.from_bytes(new)
            spec.write_bytes(zlib.compress(b"".join(parts), 1))
        case _:
            as_live(calls, lambda part: mutated(part, edits()))
            calls.unlink()


def read(path):
    trace = urtrace.open(path)
    for table in "handles", "calls", "translations", "losses", "processes", "ranges", "contents":
        getattr(trace, table)
    for batch in batches(path, size=1):
        batch.calls.validate(full=True)
        batch.translations.validate(full=True)
        for group in batch.groups():
            group.args.validate(full=True)
            for column in group.args.columns:
                assert len(to_python(column.chunk(0))) == len(group.rows)


def main():
    original = Path(sys.argv.pop(1))

    def one_input(data):
        with tempfile.TemporaryDirectory() as scratch:
            path = shutil.copytree(original, Path(scratch) / "trace")
            damage(path, data)
            try:
                read(path)
            except urtrace.UrtraceError as error:
                assert re.search("is not a trace|trace format|forged", str(error))  # noqa: PT017

    atheris.Setup([*sys.argv, "-timeout=20", "-max_len=256", "-len_control=0"], one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
