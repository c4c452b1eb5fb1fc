/* Prints its pid, then the number of each signal that it gets, until SIGRTMAX. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  sigset_t all;
  sigfillset(&all);
  sigdelset(&all, SIGTSTP);
  sigprocmask(SIG_BLOCK, &all, NULL);
  if (argc > 1) setpgid(0, 0);
  setlinebuf(stdout);
  printf("%d\n", getpid());
  for (int number; (number = sigwaitinfo(&all, NULL)) != SIGRTMAX;)
    if (number > 0) printf("%d\n", number);
  return 7;
}
