/* Reads the part of TOML that descriptions use: [sections], and `name = value` with lists. */
#include "mock/description.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mock/spelling.h"

#define FILE_LIMIT MIB
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

const char UNSUPPORTED[] = "";
struct description defaults;

struct reader {
  struct description *description;
  const char *origin, *start, *at;
  unsigned section;
};

static char problem[1024];
static struct buffer scratch;

__attribute__((format(printf, 2, 3))) static bool refuse(const struct reader *reader,
                                                         const char *format, ...) {
  unsigned line = 1;
  for (const char *at = reader->start; at != reader->at; at++) line += *at == '\n';
  int used = reader->start && strpbrk(reader->origin, "/.")
                 ? snprintf(problem, sizeof problem, "%.500s:%u: ", reader->origin, line)
                 : snprintf(problem, sizeof problem, "%.500s: ", reader->origin);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(problem + used, sizeof problem - (size_t)used, format, arguments);
  va_end(arguments);
  for (char *letter = problem; *letter; letter++)
    if ((u8)*letter < ' ' || *letter == 0x7f) *letter = '?';
  return false;
}

static enum kind kind_of(const struct reader *reader) {
  return reader->section < KIND_COUNT ? reader->section : KIND_DEVICE;
}

/* By its own name or by an API's, such as CL_DEVICE_NAME. */
static bool find_property(const struct reader *reader, const char *name, enum property *found) {
  struct nearest nearest = {name, NULL, 0};
  for (int is_lost = 0; is_lost < 2; is_lost++)
    for (const struct question *it = questions; it != questions + question_count; it++) {
      if (it->kind != kind_of(reader)) continue;
      const char *own = property_names[ *found = it->query->property];
      if (is_lost) nearest_consider(&nearest, own), nearest_consider(&nearest, it->query->name);
      if (!strcmp(name, own) || (!strcmp(name, it->query->name) && !it->query->skip)) return true;
    }
  return refuse(reader, "a %s has no property '%.100s'; the nearest is '%s'",
                kind_names[kind_of(reader)], name, nearest.name ? nearest.name : "none");
}

/* Leaves the value in `scratch`. */
static bool is_valid(const struct reader *reader, enum property property, const char *value) {
  for (const struct question *it = questions; it != questions + question_count; it++)
    if (it->kind == kind_of(reader) && it->query->property == property &&
        value_encode(value, it->query->layout, 0, &scratch)) {
      if (property == P_DEVICES) return load_integer(scratch.bytes, 4) <= DEVICE_LIMIT;
      return !strstr(property_names[property], "_ns") || *value != '-';
    }
  return false;
}

static bool store(struct reader *reader, enum property property, const char *value) {
  const char ***section = &reader->description->sections[reader->section];
  if (!*section && !(*section = calloc(PROPERTY_COUNT, sizeof **section))) abort();
  if ((*section)[property] != UNSUPPORTED) free((void *)(*section)[property]);
  (*section)[property] = value == UNSUPPORTED ? value : strdup(value);
  return true;
}

static bool assign(struct reader *reader, const char *name, const char *value) {
  enum property property;
  if (!strcmp(name, "unsupported")) {
    static struct buffer token;
    for (bool is_quoted; value_next(&value, &token, &is_quoted);
         store(reader, property, UNSUPPORTED))
      if (!find_property(reader, (char *)token.bytes, &property)) return false;
    return true;
  }
  if (!find_property(reader, name, &property)) return false;
  if (is_valid(reader, property, value)) return store(reader, property, value);
  const char *hint = property == P_BACKEND   ? ": give opencl, level_zero, cuda or hip"
                     : property == P_DEVICES ? ": give 0 to 64"
                                             : "";
  return refuse(reader, "%s cannot be %.100s%s", name, value, hint);
}

static bool enter_section(struct reader *reader, const char *name) {
  unsigned index;
  char more;
  if (sscanf(name, "device.%2u%c", &index, &more) == 1 && index < DEVICE_LIMIT)
    return reader->section = KIND_COUNT + index, true;
  struct nearest nearest = {name, NULL, 0};
  for (reader->section = 0; reader->section < KIND_COUNT; reader->section++) {
    if (!strcmp(name, kind_names[reader->section])) return true;
    nearest_consider(&nearest, kind_names[reader->section]);
  }
  return refuse(reader, "there is no section [%.100s]; the nearest is [%s]", name, nearest.name);
}

/* A value ends with its line, unless a list is open. Returns null if it never ends. */
static const char *value_end(const char *at) {
  int depth = 0;
  for (; *at && (depth > 0 || !strchr("\r\n#", *at)); at++) {
    if (*at == '#') at = strchrnul(at, '\n') - 1;
    depth += (*at == '[') - (*at == ']');
    if (*at != '"' && *at != '\'') continue;
    for (char quote = *at++; *at != quote; at += 1 + (*at == '\\' && quote == '"' && at[1]))
      if (!*at || *at == '\n') return NULL;
  }
  return depth ? NULL : at;
}

static bool read_entry(struct reader *reader) {
  bool is_section = *reader->at == '[';
  const char *start = reader->at + is_section, *end = start + strspn(start, NAME_LETTERS);
  const char *after = end + strspn(end, " \t"), *last;
  if (start == end || *after++ != (is_section ? ']' : '='))
    return refuse(reader, "expected `[section]` or `name = value`");
  after += strspn(after, " \t");
  if (!(last = is_section ? after : value_end(after)))
    return refuse(reader, "this value never ends");
  char *name = strndup(start, (size_t)(end - start)),
       *value = strndup(after, (size_t)(last - after));
  bool fine = is_section ? enter_section(reader, name) : assign(reader, name, value);
  free(name), free(value);
  reader->at = last;
  return fine;
}

static bool read_text(struct description *description, const char *origin, const char *text) {
  struct reader reader = {description, origin, text, text, KIND_PLATFORM};
  /* A comment would run on over such a line's end, and hide the lines after it. */
  for (const char *at = text; (at = strchr(at, '\r')); at++)
    if (at[1] != '\n') return reader.at = at, refuse(&reader, "lines must end in LF or CRLF");
  if (!strncmp(text, BYTE_ORDER_MARK, 3)) reader.at += 3;
  while (*(reader.at += strspn(reader.at, " \t\r\n")))
    if (*reader.at == '#')
      reader.at = strchrnul(reader.at, '\n');
    else if (!read_entry(&reader))
      return false;
  return true;
}

/* A section for any other device would have no effect. */
static bool has_its_devices(const struct description *description, const char *path) {
  struct reader reader = {.origin = path, .section = KIND_PLATFORM};
  const char *given = description_value(description, KIND_PLATFORM, P_DEVICES);
  bool is_given = given && given != UNSUPPORTED && is_valid(&reader, P_DEVICES, given);
  unsigned count = is_given ? (unsigned)load_integer(scratch.bytes, 4) : 1;
  for (unsigned index = count; index < DEVICE_LIMIT; index++)
    if (description->sections[KIND_COUNT + index])
      return refuse(&reader, "[device.%u] needs devices = %u, as devices are numbered from 0",
                    index, index + 1);
  return true;
}

static bool read_file(struct description *description, const char *path) {
  struct reader reader = {.origin = path};
  struct stat status;
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return refuse(&reader, "%s", strerror(errno));
  bool is_usable =
      !fstat(file, &status) && S_ISREG(status.st_mode) && status.st_size <= (off_t)FILE_LIMIT;
  char *text = is_usable ? calloc(1, (size_t)status.st_size + 1) : NULL;
  is_usable = text && read(file, text, (size_t)status.st_size) == (ssize_t)strlen(text);
  close(file);
  bool fine = is_usable ? read_text(description, path, text) && has_its_devices(description, path)
                        : refuse(&reader, "not a text file of at most 1 MiB in UTF-8");
  return free(text), fine;
}

/* A file, "1", or BACKEND[:DEVICES]. */
static bool read_item(struct description *description, const char *item) {
  if (strpbrk(item, "/.")) return read_file(description, item);
  if (!strcmp(item, "1")) return true;
  struct reader reader = {description, item, .section = KIND_PLATFORM};
  const char *colon = strchrnul(item, ':');
  char backend[64];
  snprintf(backend, sizeof backend, "'%.*s'", (int)least((u64)(colon - item), 60), item);
  return assign(&reader, "backend", backend) && (!*colon || assign(&reader, "devices", colon + 1));
}

const char *descriptions_read(const char *setting, struct description *read, unsigned *count) {
  if (!defaults.sections[KIND_PLATFORM] && !read_text(&defaults, "./defaults", default_description))
    return problem;
  char *items = strdup(setting && *setting && strcmp(setting, "0") ? setting : "1"), *rest = items;
  bool fine = true;
  for (*count = 0; fine && rest;) {
    const char *item = strsep(&rest, ",");
    if (*count == PLATFORM_LIMIT) {
      fine = refuse(&(struct reader){.origin = item}, "there can be at most 4 platforms");
      break;
    }
    read[*count] = (struct description){0};
    fine = read_item(&read[(*count)++], item);
  }
  free(items);
  while (!fine && *count) description_free(&read[--*count]);
  return fine ? NULL : problem;
}

void description_free(struct description *description) {
  for (size_t i = 0; i < LENGTH(description->sections); i++) {
    const char **section = description->sections[i];
    for (size_t property = 0; section && property < PROPERTY_COUNT; property++)
      if (section[property] != UNSUPPORTED) free((void *)section[property]);
    free(section);
  }
}
