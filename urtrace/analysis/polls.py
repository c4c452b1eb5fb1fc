"""The calls that ask whether the device has finished."""

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import Array


def polls(scan: Scan) -> Array:
    """A mask over the rows."""
    found = scan.having(roles.asks_if_done) & scan.own
    for read in scan.groups(roles.may_ask_if_done):
        found[read.rows] = read.is_one_of("param_name|propName", roles.DONE_QUERIES)
    return np.asarray(found)
