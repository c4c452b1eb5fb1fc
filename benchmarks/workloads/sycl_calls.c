/* sycl_calls N: N calls of urDeviceGetInfo from inside libsycl, through dpctl's C interface. */
#include "timing.h"

void *DPCTLCPUSelector_Create(void);
void *DPCTLDevice_CreateFromSelector(void *selector);
unsigned DPCTLDevice_GetMaxComputeUnits(void *device);

int main(int argc, char **argv) {
  void *device = DPCTLDevice_CreateFromSelector(DPCTLCPUSelector_Create());
  if (argc != 2 || !device) return 2;
  TIME_EACH(atol(argv[1]), DPCTLDevice_GetMaxComputeUnits(device));
}
