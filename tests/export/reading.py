import json

from tests.support import urtrace


def json_log(trace):
    return [json.loads(line) for line in urtrace("log", trace, "--json").stdout.splitlines()]


def json_calls(trace):
    return [row for row in json_log(trace) if "function" in row]


def log_lines(trace):
    """Each line without its time, thread and duration, and with the indent of nested calls."""
    lines = urtrace("log", trace).stdout.splitlines()
    return [line[line.index(" ", line.index(":")) + 11 :] for line in lines]
