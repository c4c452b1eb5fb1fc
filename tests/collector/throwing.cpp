#include <cstdio>

#include "marker.h"

static void fail() { throw 42; }

int main() {
  int (*volatile flush)(void (*)()) = reinterpret_cast<int (*)(void (*)())>(clFlush);
  try {
    flush(fail);
  } catch (int caught) {
    std::printf("%d\n", caught);
  }
  MARK(1);
}
