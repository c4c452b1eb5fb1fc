/* Large values, stored once in the trace under a hash of their bytes. */
#pragma once
#include "trace/files.h"
#include "trace/format.h"

#define CONTENT_NAME_SIZE 33

struct content content_identify(struct span bytes);
void content_name(const struct content *content, char name[CONTENT_NAME_SIZE]);
int content_store(const struct content *content, struct span bytes);
