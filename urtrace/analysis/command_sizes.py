"""How large a command is: the bytes that it moves, or its work-items."""

import re

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import LARGEST_SIZE
from urtrace.analysis.command_values import DIMENSIONS, Values
from urtrace.read.arrays import NONE, Array, split_by
from urtrace.spec import model

Sizes = tuple[Array, Array]  # three numbers for each command, and how many of them count

BYTES = ("size", "sizeBytes", "ByteCount", "count")
PACKED_PIXELS = {"_565": 2, "_555": 2, "101010": 4, "INT24": 4}
CHANNEL_BYTES = {"INT8": 1, "INT16": 2, "HALF_FLOAT": 2, "INT32": 4, "FLOAT": 4}


def byte_counts(values: Values, pixel_bytes: Array | int) -> Array | int:
    """NONE where the arguments do not say, or say the impossible."""
    counts = _stated_bytes(values, pixel_bytes)
    return np.where((counts >= 0) & (counts <= LARGEST_SIZE), counts, NONE)


def _stated_bytes(values: Values, pixel_bytes: Array | int) -> Array | int:
    if values.function.enqueues not in ("copy", "fill", "map", "migrate"):
        return NONE
    bits = re.search(r"Memset(?:D2)?D(\d+)", values.function.name)
    unit = int(bits[1]) // 8 if bits else 1
    if name := values.first("sizes"):
        counts, sizes = values.elements(name)
        totals = np.append(0, np.cumsum(sizes.integers(model.Int(8)).view(np.int64)))
        return np.where(counts > 0, np.diff(totals[np.append(0, np.cumsum(counts))]), NONE)
    if name := values.first("region", "extent"):
        pixel = pixel_bytes if "Image" in values.function.name else 1
        volume = values.vector(name)[0].prod(axis=1) * pixel
        # HIP counts an array's extent in elements, whose size the call does not give.
        for array in filter(values.first, ("srcArray", "dstArray")):
            volume[values.signed(array) != 0] = NONE
        known: Array = np.maximum(volume, NONE)
        return known
    if roles.unsized(values.signature):
        return NONE
    for names in (("WidthInBytes", "Height", "Depth"), ("width", "height"), *zip(BYTES)):
        if values.first(names[0]):
            sides = [values.signed(name) for name in names if values.first(name)]
            return np.array(np.prod(sides, axis=0) * unit)
    return NONE


def work_items(values: Values) -> tuple[Sizes | None, Sizes | None]:
    """The global and the local size."""
    if values.function.enqueues != "kernel":
        return None, None
    local = _sizes(
        values, "local_work_size", "pLocalWorkSize", "localWorkSize", "dimBlocks", "blockDim"
    )
    whole = _sizes(values, "global_work_size", "pGlobalWorkSize", "globalWorkSize")
    if local and (blocks := _sizes(values, "numBlocks", "gridDim")):
        whole = blocks[0] * local[0], blocks[1]
    return whole, local


def _sizes(values: Values, *names: str) -> Sizes | None:
    for name in names:
        if values.first(f"{name}Y"):
            axes = [values.signed(name + axis) for axis in "XYZ"]
            return np.stack(axes, axis=1), np.full(len(values), DIMENSIONS)
        if found := values.first(name, f"{name}X"):  # one of HIP's dim3 is named blockDimX
            return values.vector(found)
    return None


def pixel_sizes(values: Values) -> Array | None:
    """For calls that create images, the bytes of a pixel, or NONE."""
    order = values.first("image_channel_order", "channelOrder")
    channel = values.first("image_channel_data_type", "channelType")
    if not order or not channel:
        return None
    sizes = np.full(len(values), NONE)
    orders, channels = values.signed(order) & 0x7FFF, values.signed(channel) & 0xFFFF
    for _, which in split_by(orders << 16 | channels):
        names = _name(values, order, orders[which[0]]), _name(values, channel, channels[which[0]])
        sizes[which] = _pixel_size(*names)
    return sizes


def _name(values: Values, field: str, number: int) -> str:
    shape = values.shape(field)
    names = values.spec.enums[shape.name].values if isinstance(shape, model.Enum) else {}
    return next((name for name, value in names.items() if value == number), "")


def _pixel_size(order: str, channel: str) -> int:
    if packed := [size for part, size in PACKED_PIXELS.items() if part in channel]:
        return packed[0]
    size = next((size for end, size in CHANNEL_BYTES.items() if channel.endswith(end)), None)
    letters = re.search(r"_S?([RGBAX]+)$|_(INTENSITY|LUMINANCE|DEPTH)$", order.upper())
    return size * len(letters[1] or "1") if size and letters else NONE
