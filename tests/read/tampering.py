"""Edits traces in ways that checksums do not catch."""

from urtrace.read import chunks


def mutated(data, edits):
    """Each edit is a share of the way through, and the bytes to put there."""
    data = bytearray(data)
    for share, new in edits:
        at = int(share * (len(data) - len(new)))
        data[at : at + len(new)] = new
    return bytes(data)


def as_live(calls, edit=bytes, copies=None):
    """Writes the first chunk of a file of calls as its lane's live chunk, which has no checksums.

    `edit` changes the records and the heap. `copies` is a record's offset and a count.
    """
    chunk = next(chunks.scan(str(calls), "", 0, 0))
    body = chunks.load(chunk)
    records, heap = edit(body.records.tobytes()), body.heap.tobytes()
    heap = edit(edit(heap[:1024]) + heap[1024:])  # the start twice: one long value can be the rest
    if copies:
        records = records[copies[0] : copies[0] + chunks.RECORD] * copies[1]
    count = len(records) // chunks.RECORD
    header = chunks.HEADER.pack(chunks.MAGIC, chunk.first, chunk.base, chunk.tid, count, 0, 0, 0, 0)
    data = (header.ljust(chunks.LIVE_RECORDS, b"\0") + records).ljust(chunks.LIVE_HEAP, b"\0")
    live = calls.parents[1] / "live" / calls.stem
    live.parent.mkdir(exist_ok=True)
    live.write_bytes(data + heap.ljust(chunks.MAX_HEAP, b"\0"))
