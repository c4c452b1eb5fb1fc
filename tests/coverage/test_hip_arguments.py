"""Kernel arguments, whose number and sizes only the code object knows."""

import random
import struct

import pytest

import urtrace
from tests.coverage import hip
from tests.support import compile_c, run, runtimes

SAXPY = "void saxpy<float>(float, float*, char, Range)"
MANY = [struct.pack("<h", i) for i in range(20)]
HOST_ONLY = {"URTRACE_NO_DEVICE_TIMING": 1}


def saxpy_arguments(x):
    return [struct.pack("<f", 2.5), x, b"\xff", struct.pack("<iid", 3, 9, 0.5)]


def bundle():
    return hip.compile_kernels(*hip.TARGETS, "--cuda-device-only").read_bytes()


def elf_file():
    data = bundle()
    return data[data.rindex(b"\x7fELF") :]


def load(tmp_path, *images):
    paths = [tmp_path / f"{number}.co" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        path.write_bytes(image)
    program = compile_c(hip.HERE / "modules.c", "-D__HIP_PLATFORM_AMD__", hip.fake_runtime())
    run([program, *paths], tmp_path / "t", env=HOST_ONLY)
    return urtrace.open(tmp_path / "t")


@pytest.mark.parametrize("release", runtimes.HIP_RELEASES)
def test_a_launch_on_the_real_runtime(tmp_path, release):
    runtime = runtimes.hip(release)
    run([hip.compile_kernels(*hip.TARGETS, *runtime.flags)], tmp_path / "t", env=runtime.env)
    launch = urtrace.open(tmp_path / "t").args("hipLaunchKernel").iloc[-1]
    assert launch["kernel_name"] == SAXPY
    assert launch["args"] == saxpy_arguments(struct.pack("<Q", 0x1000))


def test_launches_with_chevrons(tmp_path):
    run([hip.compile_kernels(*hip.TARGETS, hip.fake_runtime())], tmp_path / "t", env=HOST_ONLY)
    launches = urtrace.open(tmp_path / "t").args("hipLaunchKernel")
    assert list(launches["kernel_name"]) == [SAXPY, "many", "none", SAXPY]
    saxpy = saxpy_arguments("allocation#1")
    assert list(launches["args"]) == [saxpy, MANY, [], saxpy]
    assert launches["numBlocks"][0] == {"x": 4, "y": 2, "z": 1}
    assert launches["dimBlocks"][0] == {"x": 64, "y": 1, "z": 1}


@pytest.mark.parametrize("image", [bundle, elf_file])
def test_modules_from_memory_and_from_a_file(tmp_path, image):
    trace = load(tmp_path, image())
    launches = trace.args("hipModuleLaunchKernel")
    assert list(launches["kernel_name"]) == ["many", "many", "absent", SAXPY]
    absent = "not read: the code object does not describe the kernel"
    assert list(launches["kernelParams"]) == [MANY, MANY, absent, None]
    assert launches["extra"].iloc[-1] == b"".join(MANY)
    [stored] = trace.args("hipModuleLoadData")["image"]
    assert (stored["content"], trace.content(stored["hash"])) == ("binary", image())


def test_a_compressed_bundle_is_kept_and_its_arguments_are_not_guessed(tmp_path):
    body = b"compressed" * 9
    sized = b"CCOB" + struct.pack("<HHIIQ", 2, 1, 24 + len(body), 999, 0) + body
    unsized = b"CCOB" + struct.pack("<HHIQ", 1, 1, 999, 0) + body
    trace = load(tmp_path, bundle(), sized, unsized)
    why = "not read: the code object is compressed"
    assert list(trace.args("hipModuleLaunchKernel")["kernelParams"][:3]) == [MANY, why, why]
    _, stored, unknown = trace.args("hipModuleLoadData")["image"]
    assert trace.content(stored["hash"]) == sized
    assert unknown == "not read: its length cannot be told"


def test_a_damaged_code_object_does_not_harm_the_program(tmp_path):
    chance, images = random.Random(0), []
    for whole in bundle(), elf_file():
        metadata = whole.index(b"amdhsa.kernels")
        images += [whole[:size] for size in (1, 30, 70, metadata + 99, len(whole) - 9)]
        for start, end in [(0, 200), (metadata - 30, metadata + 2500), (-900, 0)] * 50:
            images.append(damaged := bytearray(whole))
            for at in chance.sample(range(start, end), 4):
                damaged[at] = chance.choice([0, 0x7F, 0xDB, 0xDD, 0xDF, 0xFF])
    launches = load(tmp_path, bundle(), *images).args("hipModuleLaunchKernel")
    assert len(launches) == len(images) + 4
    assert {type(value) for value in launches["kernelParams"][:-1]} == {list, str}


def test_a_launch_on_several_devices_is_a_command_of_its_first_stream(tmp_path):
    source = """
        #include <hip/hip_runtime_api.h>
        int main(void) {
          hipLaunchParams launches[2] = {0};
          for (int i = 2; i--;) hipStreamCreate(&launches[i].stream);
          hipLaunchCooperativeKernelMultiDevice(launches, 2, 0);
        }"""
    runtime = runtimes.hip()
    program = compile_c(source, "-w", *runtime.flags)
    run([program], tmp_path, way="preload", env=runtime.env | {"URTRACE_MOCK": 1})
    assert list(urtrace.open(tmp_path).commands["queue_name"]) == ["queue#2"]
