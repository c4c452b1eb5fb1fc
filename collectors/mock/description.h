/* What URTRACE_MOCK says: platforms, each a back end's name or a file of properties. */
#pragma once
#include "mock/value.h"

#define PLATFORM_LIMIT 4
#define DEVICE_LIMIT 64

/* The value of a property that the device refuses to answer. */
extern const char UNSUPPORTED[];

/* A section for each kind of object, then one for each device: the text of each value, or null. */
struct description {
  const char **sections[KIND_COUNT + DEVICE_LIMIT];
};

/* Generated: every question that some API can ask of each kind, and the defaults. */
extern const struct question {
  enum kind kind;
  const struct query *query;
} questions[];
extern const size_t question_count;
extern const char *const kind_names[KIND_COUNT], *const property_names[PROPERTY_COUNT];
extern const char default_description[];

extern struct description defaults;

/* Returns what is wrong, or null. */
const char *descriptions_read(const char *setting, struct description *read, unsigned *count);
void description_free(struct description *description);

INLINE const char *description_value(const struct description *description, unsigned section,
                                     enum property property) {
  return description->sections[section] ? description->sections[section][property] : NULL;
}
