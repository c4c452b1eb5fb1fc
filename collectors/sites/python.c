#include "sites/python.h"

#include <string.h>

#include "plan.h"
#include "sites/cache.h"

#define FRAME_LIMIT 256
#define OLDEST_MINOR 11

/* Offsets that are the same in every release. */
enum {
  OBJECT_TYPE = 8,
  OBJECT_LENGTH = 16,
  BYTES_DATA = 32,
  STRING_STATE = 32,
  FRAME_INSTRUCTION = 56,
  CODE_FILE = 112,
  CODE_QUALIFIED_NAME = 128,
  CODE_LINE_TABLE = 136,
};
enum { STRING_WIDTH_SHIFT = 2, STRING_COMPACT = 1 << 5, STRING_ASCII = 1 << 6 };
/* Frames with this owner or a later one are the interpreter's own. */
#define OWNED_BY_INTERPRETER 3
/* The low bits of a reference on the stack are a tag. */
#define REFERENCE_TAG 3ul

static const struct layout {
  u8 c_frame; /* in the thread state, or 0 if that holds the current frame itself */
  u8 current_frame, code, previous, owner;
  u8 first_line, instructions, ascii_data, wide_data;
} layouts[] = {
    {56, 8, 32, 48, 69, 72, 184, 48, 72}, /* 3.11 */
    {56, 0, 0, 8, 70, 68, 192, 40, 56},
    {0, 72, 0, 8, 70, 68, 200, 40, 56},
    {0, 72, 0, 8, 74, 68, 208, 40, 56},
};

static struct {
  const struct layout *layout;
  const struct link_map *map;
  const void *code_type;
  const u8 *(*thread_state)(void);
  int (*is_finalizing)(void);
  int (*line_at)(const void *code, int offset);
} python;

/* Code run from a string is the user's unless a library calls it. */
enum origin { ORIGIN_USER = 1, ORIGIN_LIBRARY, ORIGIN_STRING };
static struct cache origins;

static void *defined(const struct object *object, const char *name) {
  const ElfW(Sym) *symbol = object_definition(object, name);
  return symbol ? object_address(object, symbol) : NULL;
}

void python_object_opened(const struct object *object) {
  void *thread_state = defined(object, "PyGILState_GetThisThreadState");
  if (!thread_state || python.map) return;
  python.map = object->map;
  python.thread_state = thread_state;
  python.code_type = defined(object, "PyCode_Type");
  python.line_at = defined(object, "PyCode_Addr2Line");
  python.is_finalizing = defined(object, "Py_IsFinalizing") ?: defined(object, "_Py_IsFinalizing");
  const unsigned long *version = defined(object, "Py_Version");
  unsigned long release = version ? (*version >> 16) - (3 << 8 | OLDEST_MINOR) : LENGTH(layouts);
  /* Free-threaded builds have larger object headers. Before 3.13, so do those that trace refs. */
  bool traces_references = OLDEST_MINOR + release < 13 && defined(object, "_Py_ForgetReference");
  bool is_ordinary = !traces_references && !defined(object, "_Py_DecRefShared");
  if (release < LENGTH(layouts) && is_ordinary && python.line_at && python.is_finalizing)
    python.layout = &layouts[release];
}

void python_object_closed(const struct link_map *map) {
  if (map == python.map) memset(&python, 0, sizeof python);
}

bool python_is_unknown(void) { return python.map && !python.layout; }

INLINE struct python_text text_of(const u8 *string) {
  u8 state = string[STRING_STATE], width = state >> STRING_WIDTH_SHIFT & 7;
  if (!(state & STRING_COMPACT)) return (struct python_text){{string, 0}, 1};
  u8 data = state & STRING_ASCII ? python.layout->ascii_data : python.layout->wide_data;
  return (struct python_text){{string + data, load_integer(string + OBJECT_LENGTH, 8) * width},
                              width};
}

/* Its steps do not wait for each other, as a long module's line table is hashed at every call. */
INLINE u64 hash_bytes(struct span bytes) {
  u64 sum = 0, tail = 0;
  size_t at = 0;
  for (; at + sizeof sum <= bytes.size; at += sizeof sum)
    sum += hash_pair(load_integer(bytes.start + at, 8), at << 32);
  for (; at < bytes.size; at++) tail = tail << 8 | bytes.start[at];
  return hash_pair(sum + bytes.size, tail);
}

static bool has_at(struct python_text text, size_t at, const char *part) {
  for (at *= text.width; *part; part++, at += text.width)
    if (at >= text.bytes.size || load_integer(text.bytes.start + at, text.width) != (u8)*part)
      return false;
  return true;
}

COLD static enum origin origin_of(struct python_text file) {
  if (has_at(file, 0, "<string>")) return ORIGIN_STRING;
  FOR_EACH_STRING(typed_in, "<stdin\0<python-input\0<ipython-input\0<doctest\0") {
    if (has_at(file, 0, typed_in)) return ORIGIN_USER;
  }
  /* Frozen modules, and generated code such as pyopencl's kernel invokers. */
  if (has_at(file, 0, "<")) return ORIGIN_LIBRARY;
  FOR_EACH_STRING(part, "/site-packages/\0/dist-packages/\0/lib/python3.\0/lib64/python3.\0") {
    for (size_t at = 0; at < file.bytes.size; at++)
      if (has_at(file, at, part)) return ORIGIN_LIBRARY;
  }
  return ORIGIN_USER;
}

INLINE enum origin cached_origin(struct python_text file) {
  u64 key = hash_bytes(file.bytes), origin = cache_get(&origins, key);
  return (enum origin)(likely(origin) ? origin : cache_put(&origins, key, origin_of(file)));
}

READS_FOREIGN struct python_site python_site(void) {
  const struct layout *layout = python.layout;
  struct python_site innermost = {0}, in_string = {0};
  /* While it finalizes, the interpreter frees the states of threads that still run. */
  const u8 *holder = layout && !python.is_finalizing() ? python.thread_state() : NULL;
  if (holder && layout->c_frame) holder = load_pointer(holder + layout->c_frame);
  const u8 *frame = holder ? load_pointer(holder + layout->current_frame) : NULL;
  for (int left = FRAME_LIMIT; frame && left--; frame = load_pointer(frame + layout->previous)) {
    if (frame[layout->owner] >= OWNED_BY_INTERPRETER) continue;
    const u8 *code = (const u8 *)(load_integer(frame + layout->code, 8) & ~REFERENCE_TAG);
    if (!code || load_pointer(code + OBJECT_TYPE) != python.code_type) continue;
    struct python_site site = {
        code, (int)(load_pointer(frame + FRAME_INSTRUCTION) - code - layout->instructions)};
    enum origin origin = cached_origin(python_file(site));
    if (in_string.code && origin != ORIGIN_LIBRARY) return in_string;
    if (origin == ORIGIN_USER) return site;
    in_string = origin == ORIGIN_STRING ? site : (struct python_site){0};
    if (!innermost.code) innermost = site;
  }
  return in_string.code ? in_string : innermost;
}

u64 python_key(struct python_site site) {
  if (!site.code) return 0;
  const u8 *table = load_pointer(site.code + CODE_LINE_TABLE);
  u64 lines = hash_bytes((struct span){table + BYTES_DATA, load_integer(table + OBJECT_LENGTH, 8)});
  u64 place = load_integer(site.code + python.layout->first_line, 4) << 32 | (u32)site.offset;
  u64 names =
      hash_pair(hash_bytes(python_file(site).bytes), hash_bytes(python_function(site).bytes));
  return hash_pair(names, hash_pair(lines, place));
}

struct python_text python_file(struct python_site site) {
  return text_of(load_pointer(site.code + CODE_FILE));
}

struct python_text python_function(struct python_site site) {
  return text_of(load_pointer(site.code + CODE_QUALIFIED_NAME));
}

int python_line(struct python_site site) { return python.line_at(site.code, site.offset); }
