"""OpenCL's facts, from the Khronos headers and the tables of the specification's source."""

import re
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from urtrace.spec import facts
from urtrace.spec.extract.declarations import Declarations
from urtrace.spec.extract.parse import Source

_HEADERS = (
    "cl", "cl_ext", "cl_gl", "cl_egl", "cl_layer", "cl_va_api_media_sharing_intel",
    "cl_d3d10", "cl_d3d11", "cl_dx9_media_sharing",
)  # fmt: skip
_FOREIGN = """
typedef unsigned UINT, VASurfaceID, VAImageFormat, DXGI_FORMAT, D3DFORMAT;
typedef void *HANDLE;
typedef void ID3D10Buffer, ID3D10Texture2D, ID3D10Texture3D, IDirect3DSurface9;
typedef void ID3D11Buffer, ID3D11Texture2D, ID3D11Texture3D;
"""
# Intel's runtimes have these, and the Khronos headers do not.
_UNLISTED = """
cl_int clGetDeviceFunctionPointerINTEL(cl_device_id device, cl_program program,
    const char *function_name, cl_ulong *function_pointer_ret);
cl_int clGetDeviceGlobalVariablePointerINTEL(cl_device_id device, cl_program program,
    const char *global_variable_name, size_t *global_variable_size_ret,
    void **global_variable_pointer_ret);
cl_int clEnqueueReadGlobalVariableINTEL(cl_command_queue command_queue, cl_program program,
    const char *name, cl_bool blocking_read, size_t size, size_t offset, void *ptr,
    cl_uint num_events_in_wait_list, const cl_event *event_wait_list, cl_event *event);
cl_int clEnqueueWriteGlobalVariableINTEL(cl_command_queue command_queue, cl_program program,
    const char *name, cl_bool blocking_write, size_t size, size_t offset, const void *ptr,
    cl_uint num_events_in_wait_list, const cl_event *event_wait_list, cl_event *event);
cl_int clGetKernelMaxConcurrentWorkGroupCountINTEL(cl_command_queue command_queue, cl_kernel kernel,
    cl_uint work_dim, const size_t *global_work_offset, const size_t *local_work_size,
    size_t *max_work_group_count);
"""
# Vectors, and the types of the API's own functions.
_NOT_VALUES = r"cl_(u?(char|short|int|long)|half|float|double)\d+|cl_api_.*|cl_icd_dispatch"


def extract(include: Path, docs: Path | None = None) -> list[facts.Fact]:
    """`include` holds CL/cl.h. `docs` is a checkout of OpenCL-Docs, which types the queries."""
    source = Source(
        _FOREIGN + "".join(f"#include <CL/{name}.h>\n" for name in _HEADERS) + _UNLISTED,
        [f"-I{include}", "-DCL_ENABLE_BETA_EXTENSIONS", "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS"],
        dict.fromkeys(("va/va.h", "d3d9.h", "d3d10.h", "d3d11.h"), ""),
    )
    declarations = Declarations(source)
    declarations.found["cl_icd_dispatch"] = facts.Typedef("cl_icd_dispatch", "void")
    for name, cursor in declarations.functions.items():
        declarations.add_function(name, cursor)
    for name, cursor in declarations.typedefs.items():
        if name.startswith("cl_") and not re.fullmatch(_NOT_VALUES, name):
            declarations.add_type(cursor.type, cursor, name)
    values = source.macros(r"CL_\w+")
    constants = {
        name: facts.Constant(name, values[name], groups)
        for header in _HEADERS
        for name, groups in _headings((include / "CL" / f"{header}.h").read_text()).items()
        if name in values and not name.endswith("_EXTENSION_VERSION")
    }
    for name, c_type in result_types(docs).items() if docs else ():
        known = c_type.removesuffix("[]") in (*declarations.found, "char", "void*")
        if known and name in constants:
            constants[name] = replace(constants[name], type=c_type)
    return [*declarations.found.values(), *constants.values()]


def _headings(header: str) -> dict[str, tuple[str, ...]]:
    """Macros are listed under a comment that names their type."""
    listed: dict[str, tuple[str, ...]] = {}
    groups: tuple[str, ...] = ()
    for comment, macro in re.findall(r"^(?:/\*(.*)|#define (CL_\w+))", header, re.MULTILINE):
        if macro:
            listed[macro] = groups
        elif re.search(r"error codes?", comment, re.IGNORECASE):
            groups = ("errors",)
        elif not re.search(r"reserved|0x", comment):
            groups = tuple(re.findall(r"\bcl_(?!u?int\b)\w+", comment))
    return listed


def result_types(docs: Path) -> dict[str, str]:
    """A query's row has its names in one cell, and only the result's type in the next."""
    types: dict[str, str] = {}
    for page in sorted([*docs.glob("api/*.asciidoc"), *docs.glob("extensions/*.asciidoc")]):
        text = re.sub(
            r"footnote:\S*\[.*?\]|^(include|ifdef|endif)::.*",
            "",
            page.read_text(),
            flags=re.MULTILINE,
        )
        cells = re.sub(r"_TYPE(?=\})(?<=[a-z]_TYPE)|_anchor|[{}`+\\]", "", text).split("|")
        for names, cell in pairwise(cells):
            typed = re.fullmatch(r"(cl_\w+|size_t|char|void\*)(\[\d*\])?", "".join(cell.split()))
            if typed and names.strip(" \n*").startswith("CL_"):
                for name in re.findall(r"^[ *]*(CL_\w+)", names, re.MULTILINE):
                    types.setdefault(name, typed[1] + ("[]" if typed[2] else ""))
    return types
