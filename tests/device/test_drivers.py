"""What no real driver here does, or does on cue."""

from pathlib import Path

import urtrace
from tests.device.checks import losses
from tests.support import compile_c, run

FLAGS = ("-DCL_TARGET_OPENCL_VERSION=300", "-w")


def on_driver(source):
    shared = ("-shared", "-fPIC", "-Wl,-soname,libOpenCL.so.1")
    driver = compile_c(Path(__file__).with_name("driver.c"), *FLAGS, *shared, name="libOpenCL.so.1")
    return [compile_c(source, *FLAGS, driver, f"-Wl,-rpath,{driver.parent}")]


def test_an_empty_property_list_reads_back_as_the_driver_would_give_it(tmp_path):
    command = on_driver("""
        #include <CL/cl.h>
        #include <stdio.h>
        extern int live_queues;
        int main(void) {
          cl_ulong lists[][3] = {{0}, {CL_QUEUE_PROPERTIES, 0, 0}};
          for (int i = 0; i < 2; i++) {
            cl_command_queue queue = clCreateCommandQueueWithProperties(0, 0, lists[i], NULL);
            cl_ulong words[4] = {7};
            size_t size;
            clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof words, words, &size);
            printf("%zu %lx %d\\n", size, *words, live_queues);
          }
        }""")
    assert (
        run(command, tmp_path, way="preload").stdout == run(command).stdout == "0 7 1\n24 1093 2\n"
    )
    made = ["clCreateCommandQueueWithProperties", "clGetCommandQueueInfo"]
    assert list(urtrace.open(tmp_path).calls["function"]) == made * 2


def test_an_exit_lets_another_thread_finish_reading_times(tmp_path):
    """The reader goes on only when the exit first naps, and that nap lasts until it is done."""
    command = on_driver("""
        #include <CL/cl.h>
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <pthread.h>
        #include <semaphore.h>
        #include <signal.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        extern void (*on_release)(void);
        static sem_t reading, exit_waits;
        static pthread_t reader;
        static void dawdle(void) { on_release = NULL, sem_post(&reading), sem_wait(&exit_waits); }
        static void napping(int number) { sem_post(&exit_waits), pthread_join(reader, NULL); }
        static struct sock_filter trap_naps[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_nanosleep, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_TRAP),
            BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
        int main(void) {
          cl_command_queue queue = clCreateCommandQueueWithProperties(0, 0, NULL, NULL);
          for (int i = 0; i < 3; i++) clEnqueueTask(queue, NULL, 0, NULL, NULL);
          sem_init(&reading, 0, 0), sem_init(&exit_waits, 0, 0);
          on_release = dawdle;
          pthread_create(&reader, NULL, (void *)clFinish, queue);
          sem_wait(&reading);
          signal(SIGSYS, napping);
          return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                 prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, trap_naps});
        }""")
    run(command, tmp_path, way="preload")
    trace = urtrace.open(tmp_path)
    assert (trace.commands["end_ns"].count(), losses(trace)) == (3, {})
