from tests.files.traces import busy, crashed, empty, heat, hostile, lossy, record

__all__ = ["busy", "crashed", "empty", "heat", "hostile", "lossy", "record"]
