"""Conjugate gradients in dpnp, started again every ten steps. Usage: dpnp_solver.py STEPS"""

import sys

import dpnp

size = 64
matrix = dpnp.eye(size, dtype="float32") * 4 + 1 / size + dpnp.diag(dpnp.arange(size, dtype="f4"))
target = dpnp.linspace(1, 2, size, dtype="float32")
for step in range(int(sys.argv[1])):
    if step % 10 == 0:
        solution, residual, direction = dpnp.zeros_like(target), target.copy(), target.copy()
    product = (matrix * direction).sum(axis=1)
    square = (residual * residual).sum()
    length = square / (direction * product).sum()
    solution += length * direction
    residual -= length * product
    direction = residual + (residual * residual).sum() / square * direction
    worst = float(dpnp.abs(residual).max())
print(worst)
