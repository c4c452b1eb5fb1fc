"""Trains a small network in tinygrad, on OpenCL. Usage: tinygrad_training.py STEPS"""

import os
import sys

os.environ["DEV"] = "CL"
from tinygrad import Tensor, TinyJit

inputs = Tensor([[(row * column) % 7 / 7 for column in range(16)] for row in range(8)]).realize()
weights = [Tensor.full((16, 16), 0.01 * n).contiguous().realize() for n in range(1, 9)]


@TinyJit
def step():
    values = inputs
    for layer in weights:
        values = (values @ layer).tanh()
    loss = (values - inputs).square().mean()
    changed = [w.assign(w - 0.1 * g) for w, g in zip(weights, loss.gradient(*weights), strict=True)]
    return loss.realize(*changed)


for _ in range(int(sys.argv[1])):
    latest = step().item()
print(latest)
