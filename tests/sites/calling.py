"""Each call passes its own line number, as the interpreter tells it."""

import asyncio
import ctypes
import sys
import threading

ask = ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs
room = (ctypes.c_void_p * 1000)()


def line():
    return sys._getframe(1).f_lineno


class Solver:
    def __init__(self):
        ask(line(), room, None)

    def steps(self):
        for _ in range(2000):  # often enough to be specialised
            yield ask(line(), room, None)


async def später_λ():  # noqa: PLC2401
    await asyncio.sleep(0)
    ask(line(), room, None)


def threaded():
    list(Solver().steps())


ask(line(), room, None)
asyncio.run(später_λ())
threads = [threading.Thread(target=threaded) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
# Like a notebook's cells: each code object takes the memory of the one before.
for blank in range(100, 110):
    exec(compile("\n" * blank + "ask(line(), room, None)", "<string>", "exec"))
