/* hip_calls N: N calls of hipRuntimeGetVersion, one of the few that succeed with no device. */
#include "timing.h"

int hipRuntimeGetVersion(int *version);

int main(int argc, char **argv) {
  int version;
  if (argc != 2 || hipRuntimeGetVersion(&version)) return 2;
  TIME_EACH(atol(argv[1]), hipRuntimeGetVersion(&version));
}
