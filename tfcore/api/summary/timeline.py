"""`timeline.Timeline`: a traced run, in the format of chrome://tracing and Perfetto."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_LABEL = re.compile(r".* = ([^(]*)\((.*)\)")


class _Bar(NamedTuple):
    stats: Any
    op_type: str
    inputs: list[str]
    # The event's process, thread and start.
    place: dict[str, int]


def _bars(device_stats: Any, process: int) -> Iterator[_Bar]:
    """Each in the first lane that is free, since TensorFlow's own ops overlap."""
    lane_ends: dict[int, int] = {}
    for stats in sorted(device_stats.node_stats, key=lambda stats: stats.all_start_micros):
        start = stats.all_start_micros
        lane = next(lane for lane in itertools.count() if lane_ends.get(lane, 0) <= start)
        lane_ends[lane] = start + stats.all_end_rel_micros
        label = _LABEL.fullmatch(stats.timeline_label)
        op_type, inputs = label.groups() if label else ("unknown", "")
        place = {"pid": process, "tid": lane, "ts": start}
        yield _Bar(stats, op_type, inputs.replace(",", " ").split(), place)


def _op_event(bar: _Bar) -> dict[str, Any]:
    details = {"name": bar.stats.node_name, "op": bar.op_type}
    details.update({f"input{at}": name for at, name in enumerate(bar.inputs)})
    length = bar.stats.all_end_rel_micros
    return {
        "ph": "X",
        "cat": "Op",
        "name": bar.op_type,
        "dur": length,
        "args": details,
        **bar.place,
    }


def _flow_events(bars: list[_Bar]) -> Iterator[dict[str, Any]]:
    """An arrow for each tensor that passes from one lane to another."""
    latest: dict[str, dict[str, int]] = {}
    numbers = itertools.count()
    for bar in sorted(bars, key=lambda bar: bar.place["ts"]):
        for name in bar.inputs:
            source = latest.get(name.partition(":")[0], bar.place)
            if any(source[key] != bar.place[key] for key in ("pid", "tid")):
                arrow = {"cat": "DataFlow", "name": name, "id": next(numbers)}
                yield {"ph": "s", **arrow, **source}
                yield {"ph": "t", **arrow, **bar.place}
        latest[bar.stats.node_name] = bar.place


def _memory_events(bar: _Bar) -> Iterator[dict[str, Any]]:
    for memory in bar.stats.memory:
        name, counted = memory.allocator_name, {"bytes allocated": memory.total_bytes}
        yield {"ph": "C", "cat": "Memory", "name": name, "args": counted, **bar.place}


class Timeline:
    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        self._devices = step_stats.dev_stats

    def generate_chrome_trace_format(
        self, show_dataflow: bool = True, show_memory: bool = False
    ) -> str:
        events: list[dict[str, Any]] = []
        bars: list[_Bar] = []
        for process, device_stats in enumerate(self._devices):
            title = {"name": f"{device_stats.device} Compute"}
            events.append({"ph": "M", "name": "process_name", "pid": process, "args": title})
            bars += _bars(device_stats, process)
        events += map(_op_event, bars)
        if show_dataflow:
            events += _flow_events(bars)
        if show_memory:
            events += [event for bar in bars for event in _memory_events(bar)]
        return json.dumps({"traceEvents": events})
