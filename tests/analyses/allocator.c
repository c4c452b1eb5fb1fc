/* Frees and allocates at random. Prints each offset that it uses, its size, and the live bytes. */
#include <stdio.h>
#include <stdlib.h>

#include "../support/opencl.h"

int main(void) {
  cl_context context = open_session("kernel void k() {}", "k", NULL).context;
  char *held[50] = {0};
  size_t sizes[50] = {0}, live = 0;
  for (int i = 0; i < 20000; i++) {
    int at = rand() % 50, other = rand() % 50;
    if (held[at]) clSVMFree(context, held[at]);
    live -= sizes[at];
    live += sizes[at] = 1 + rand() % (2 << rand() % 17);
    held[at] = clSVMAlloc(context, 0, sizes[at], 0);
    if (!held[other]) other = at;
    size_t offset = rand() % 3 ? rand() % sizes[other] : sizes[other] - 1;
    clSetKernelArgSVMPointer(NULL, 0, held[other] + offset);
    clSetKernelArgSVMPointer(NULL, 0, &live);
    printf("%zu %zu %zu\n", offset, sizes[other], live);
  }
}
