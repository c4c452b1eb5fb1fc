/* Finds the name that a misspelt one was meant to be. */
#pragma once
#include <string.h>

#include "base.h"

struct nearest {
  const char *wanted, *name;
  size_t distance;
};

static inline void nearest_consider(struct nearest *nearest, const char *name) {
  size_t row[129], length = strnlen(nearest->wanted, LENGTH(row) - 1);
  for (size_t i = 0; i <= length; i++) row[i] = i;
  for (const char *letter = name; *letter; letter++)
    for (size_t i = 1, diagonal = row[0]++; i <= length; i++) {
      size_t replaced = diagonal + (*letter != nearest->wanted[i - 1]);
      diagonal = row[i];
      row[i] = least(replaced, 1 + least(row[i], row[i - 1]));
    }
  if (!nearest->name || row[length] < nearest->distance)
    nearest->name = name, nearest->distance = row[length];
}
