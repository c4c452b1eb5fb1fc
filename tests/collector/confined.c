/* confined WAY WHO DIRECTORY: loses its way to the trace, then makes 20,000 marker calls. */
#define _GNU_SOURCE
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marker.h"

int main(int argc, char **argv) {
  if (!strcmp(argv[2], "child") && fork()) return wait(&argc), argc != 0;
  if (!strcmp(argv[2], "caller")) MARK(1);
  if (!strcmp(argv[1], "chroot") && chroot(argv[3])) return 2;
  if (!strcmp(argv[1], "mount") && mount("none", argv[3], "tmpfs", 0, NULL)) return 2;
  /* As after a change of user, nothing can be opened. */
  if (!strcmp(argv[1], "closed") && setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0})) return 2;
  MARK(20000);
}
