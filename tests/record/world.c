/* Prints what a program inherits, for comparing a traced start with a bare one. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv, char **environment) {
  char line[256];
  struct stat file;
  struct rlimit core;
  for (int i = 0; i < argc; i++) printf("argument %s\n", argv[i]);
  for (; *environment; environment++) printf("variable %s\n", *environment);
  for (int i = 0; i < 1024; i++)
    if (!fstat(i, &file)) printf("descriptor %d %o\n", i, file.st_mode & S_IFMT);
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    if (!strncmp(line, "Sig", 3) && line[3] != 'Q') fputs(line, stdout);
  getrlimit(RLIMIT_CORE, &core);
  printf("group %d umask %o core %lu\n", getpgrp(), umask(0), core.rlim_cur);
}
