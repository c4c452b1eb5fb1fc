"""HIP's facts, from the runtime's headers and, since ROCm 6, its dispatch tables."""

from pathlib import Path

from urtrace.spec import facts
from urtrace.spec.extract.declarations import Declarations
from urtrace.spec.extract.parse import Source

_TABLES = {"hip": "HipDispatchTable", "hip_compiler": "HipCompilerDispatchTable"}
_HEADERS = """
#include <hip/hip_runtime_api.h>
#if __has_include(<hip/amd_detail/hip_api_trace.hpp>)
#include <hip/hip_deprecated.h>
#include <hip/amd_detail/amd_hip_gl_interop.h>
typedef struct hipArrayMemoryRequirements hipArrayMemoryRequirements;
#include <hip/amd_detail/hip_api_trace.hpp>
/* Exported for programs built before ROCm 6. The header's macros hide these two names. */
#undef hipChooseDevice
#undef hipGetDeviceProperties
hipError_t hipChooseDevice(int* device, const hipDeviceProp_tR0000* prop);
hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000* prop, int deviceId);
void hipRegisterTracerCallback(void* function);
#else
/* Exported by ROCm 5, and declared only in C++ or not at all. */
void** __hipRegisterFatBinary(const void* data);
void __hipUnregisterFatBinary(void** modules);
void __hipRegisterFunction(void** modules, const void* hostFunction, char* deviceFunction,
    const char* deviceName, unsigned threadLimit, uint3* tid, uint3* bid, dim3* blockDim,
    dim3* gridDim, int* wSize);
void __hipRegisterManagedVar(void* hipModule, void** pointer, void* init_value, const char* name,
    size_t size, unsigned align);
void __hipRegisterSurface(void** modules, void* var, char* hostVar, char* deviceVar, int type,
    int ext);
void __hipRegisterTexture(void** modules, void* var, char* hostVar, char* deviceVar, int type,
    int norm, int ext);
void __hipRegisterVar(void** modules, void* var, char* hostVar, char* deviceVar, int ext,
    size_t size, int constant, int global);
#define LAUNCH hipFunction_t f, uint32_t globalWorkSizeX, uint32_t globalWorkSizeY, \\
    uint32_t globalWorkSizeZ, uint32_t localWorkSizeX, uint32_t localWorkSizeY, \\
    uint32_t localWorkSizeZ, size_t sharedMemBytes, hipStream_t hStream, void** kernelParams, \\
    void** extra, hipEvent_t startEvent, hipEvent_t stopEvent
hipError_t hipExtModuleLaunchKernel(LAUNCH, uint32_t flags);
hipError_t hipHccModuleLaunchKernel(LAUNCH);
hipError_t hipCreateSurfaceObject(hipSurfaceObject_t* pSurfObject, const hipResourceDesc* pResDesc);
hipError_t hipDestroySurfaceObject(hipSurfaceObject_t surfaceObject);
void hipRegisterTracerCallback(void* function);
#endif
const char* hipGetCmdName(unsigned op);
void __hipGetPCH(const char** pch, unsigned* size);
"""
# The table's slot takes the new struct, and the export of the same name the old one.
_SLOT_NAMES = {"hipChooseDevice": "hipChooseDeviceR0600"}


def extract(include: Path, later: Path | None = None) -> list[facts.Fact]:
    """`include` holds hip/hip_runtime_api.h.

    A major release gains functions over its life. `later` holds newer headers that supply them.
    """
    own = _extract(include)
    if later is None:
        return own
    signatures = [fact for fact in own if isinstance(fact, facts.Function)]
    return list({fact.name: fact for fact in (*own, *_extract(later), *signatures)}.values())


def _extract(include: Path) -> list[facts.Fact]:
    source = Source(
        _HEADERS,
        [f"-I{include}", "-D__HIP_PLATFORM_AMD__"],
        {"hip/hip_runtime.h": "", "hip/hip_version.h": "#define HIP_VERSION 0"},
    )
    declarations = Declarations(source)
    tables = []
    for table, struct in _TABLES.items():
        slots = []
        for field in declarations.fields(struct)[1:]:  # the first is the table's size
            name = field.spelling.removesuffix("_fn")
            slots.append(_SLOT_NAMES.get(name, name))
            declarations.add_function(slots[-1], field.type.get_declaration())
        tables += [facts.Table(table, tuple(slots))] if slots else []
    # The public prototype has the parameter names that users know.
    for name, cursor in declarations.functions.items():
        if name.startswith(("hip", "__hip")) and not cursor.is_definition():
            declarations.add_function(name, cursor)
    for name, cursor in declarations.typedefs.items():
        if cursor.type.get_canonical().kind.name == "ENUM":
            declarations.add_type(cursor.type, cursor, name)
    macros = [
        facts.Constant(*macro) for macro in source.macros(r"hip[A-Z]\w+|HIP_TR[A-Z]+_\w+").items()
    ]
    return [*({fact.name: fact for fact in macros} | declarations.found).values(), *tables]
