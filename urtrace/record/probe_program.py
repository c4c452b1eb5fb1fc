"""What `urtrace doctor` runs: loads one library, and asks an OpenCL driver for its version."""

import os
import sys
from ctypes import CDLL, CFUNCTYPE, POINTER, byref, c_int, c_size_t, c_uint, c_void_p, cast
from ctypes import create_string_buffer as buffer

_PLATFORM_VERSION, _PLATFORM_NAME = 0x0901, 0x0902
_GetPlatforms = CFUNCTYPE(c_int, c_uint, c_void_p, c_void_p)
_GetInfo = CFUNCTYPE(c_int, c_void_p, c_uint, c_size_t, c_void_p, c_void_p)


def describe_driver(driver: CDLL) -> str:
    """Ask as an ICD loader does: a platform begins with a table, with clGetPlatformInfo second."""
    driver.clGetExtensionFunctionAddress.restype = c_void_p
    address = driver.clGetExtensionFunctionAddress(b"clIcdGetPlatformIDsKHR")
    platform = c_void_p()
    if not address or _GetPlatforms(address)(1, byref(platform), None) or not platform:
        return "it offers no platform here"
    get_info = _GetInfo(cast(platform, POINTER(POINTER(c_void_p)))[0][1])
    answers = {query: buffer(1024) for query in (_PLATFORM_NAME, _PLATFORM_VERSION)}
    for query, answer in answers.items():
        get_info(platform, query, len(answer), answer, None)
    return ", ".join(" ".join(a.value.decode(errors="replace").split()) for a in answers.values())


if __name__ == "__main__":
    try:
        library = CDLL(sys.argv[1])
        print(describe_driver(library) if sys.argv[2] == "driver" else "", flush=True)
    except (OSError, AttributeError) as error:
        sys.exit(str(error))
    os._exit(0)  # some runtimes crash in destructors when they were never used
