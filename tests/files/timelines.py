"""Reads both timeline formats as a viewer does, into one form."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

EVENT = protos.TrackEvent


@dataclass
class Slice:
    track: object
    place: tuple  # the names of its process and track
    name: str
    category: str
    start: int
    end: int | None
    args: dict


@dataclass
class Timeline:
    slices: list = field(default_factory=list)
    flows: list = field(default_factory=list)  # pairs of slices
    counters: dict = field(default_factory=lambda: defaultdict(list))

    def of(self, *categories):
        return [s for s in self.slices if s.category in categories]


def read_perfetto(data):
    trace = protos.Trace.FromString(data)
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    assert trace.packet[0].sequence_flags == protos.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
    names, places, events = defaultdict(dict), {}, []
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id
        for table, entries in packet.interned_data.ListFields():
            names[table.name] |= {entry.iid: entry.name for entry in entries}
        if packet.HasField("track_descriptor"):
            places[packet.track_descriptor.uuid] = _place(packet.track_descriptor, places)
        if packet.HasField("track_event"):  # what it refers to must have come before it
            event = packet.track_event
            begun = event.type == EVENT.TYPE_SLICE_BEGIN and _begun(packet, names, places)
            events.append((packet.timestamp, event, places[event.track_uuid], begun))
    found, stacks, sources = Timeline(), defaultdict(list), {}
    for time, event, place, begun in sorted(events, key=lambda item: item[0]):
        if begun:
            stacks[event.track_uuid].append(begun)
            found.slices.append(begun)
            sources |= dict.fromkeys(event.flow_ids, begun)
            found.flows += [(sources.pop(flow), begun) for flow in event.terminating_flow_ids]
        elif event.type == EVENT.TYPE_SLICE_END:
            stacks[event.track_uuid].pop().end = time
        else:
            assert event.type == EVENT.TYPE_COUNTER
            found.counters[place[1]].append((time, event.counter_value))
    return found


def _place(track, places):
    if track.HasField("process"):
        places["pid", track.process.pid] = track.process.process_name
        return track.process.process_name, None
    if track.HasField("thread"):
        return places["pid", track.thread.pid], track.thread.thread_name
    return places[track.parent_uuid][0], track.name


def _begun(packet, names, places):
    event = packet.track_event
    assert packet.sequence_flags == protos.TracePacket.SEQ_NEEDS_INCREMENTAL_STATE
    args = {
        names["debug_annotation_names"][note.name_iid]: getattr(note, note.WhichOneof("value"))
        for note in event.debug_annotations
    }
    name, [category] = names["event_names"][event.name_iid], event.category_iids
    place, category = places[event.track_uuid], names["event_categories"][category]
    return Slice(event.track_uuid, place, name, category, packet.timestamp, None, args)


def read_chrome(data):
    events = json.loads(data, parse_float=lambda text: int(Decimal(text) * 1000))["traceEvents"]
    found, titles, starting, flows = Timeline(), {}, {}, defaultdict(dict)
    for event in events:
        track = event["pid"], event.get("tid")
        match event["ph"]:
            case "M":
                key = track if event["name"] == "thread_name" else event["pid"]
                titles[key] = event["args"].get("name")
            case "X" | "B":
                end = event["ts"] + event["dur"] if event["ph"] == "X" else None
                place, names = (titles[track[0]], titles[track]), (event["name"], event["cat"])
                found.slices.append(Slice(track, place, *names, event["ts"], end, event["args"]))
                starting[track, event["ts"]] = found.slices[-1]
            case "s" | "f":
                flows[event["id"]][event["ph"]] = starting[track, event["ts"]]
            case "C":
                found.counters[event["name"]].append((event["ts"], *event["args"].values()))
    found.flows = [(ends["s"], ends["f"]) for ends in flows.values() if "f" in ends]
    for samples in found.counters.values():
        samples.sort(key=lambda sample: sample[0])
    return found


READERS = {"perfetto": read_perfetto, "chrome": read_chrome}
