#include "mock/program.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock/property.h"

/* A binary of the mock's is this, then the source, so that a cached one still has its kernels. */
#define BINARY_MAGIC "urtrace mock binary\n"

static bool is_word(char letter) { return isalnum((u8)letter) || letter == '_'; }

/* Returns the next word or single character, past comments and preprocessor lines. */
static const char *next_token(const char **at, size_t *length) {
  const char *text = *at;
  for (;;) {
    if (isspace((u8)*text)) {
      text++;
    } else if (!strncmp(text, "/*", 2)) {
      const char *end = strstr(text + 2, "*/");
      text = end ? end + 2 : strchr(text, 0);
    } else if (*text == '#' || !strncmp(text, "//", 2)) {
      while (*text && *text != '\n') text += 1 + (*text == '\\' && text[1]);
    } else {
      break;
    }
  }
  for (*length = 0; is_word(text[*length]);) ++*length;
  if (!*length && *text) *length = 1;
  *at = text + *length;
  return *length ? text : NULL;
}

static bool token_is(const char *token, size_t length, const char *word) {
  return length == strlen(word) && !memcmp(token, word, length);
}

struct declaration {
  const char *name;
  size_t length;
  u64 parameters;
};

/* A kernel's name is the last word before a parenthesis that is no attribute's, up to its body. */
static bool read_declaration(const char **at, struct declaration *found) {
  const char *token, *word = NULL;
  size_t length, word_length = 0;
  bool is_counting = false;
  found->name = NULL;
  for (int depth = 0; (token = next_token(at, &length)) && (depth || !strchr("{;", *token));) {
    if (*token == '(' && !depth++) {
      is_counting = word && !token_is(word, word_length, "__attribute__");
      if (is_counting) *found = (struct declaration){word, word_length, 0};
    } else if (*token == ')') {
      depth--, word = NULL;
    } else if (!depth) {
      word = token, word_length = length;
    } else if (is_counting && depth == 1 && !token_is(token, length, "void")) {
      found->parameters = greatest(found->parameters, 1) + (*token == ',');
    }
  }
  return token && *token == '{' && found->name;
}

static bool next_kernel(const char **at, struct declaration *found) {
  size_t length;
  for (const char *token; *at && (token = next_token(at, &length));)
    if ((token_is(token, length, "kernel") || token_is(token, length, "__kernel")) &&
        read_declaration(at, found))
      return true;
  return false;
}

static const char *source_of(const struct object *program) {
  const struct kept *binary = program ? kept_find(program, P_BINARIES) : NULL;
  size_t magic = strlen(BINARY_MAGIC);
  bool is_ours = binary && binary->size > magic && !memcmp(binary->bytes, BINARY_MAGIC, magic);
  return is_ours ? (const char *)binary->bytes + magic : NULL;
}

static void write_piece(FILE *file, const char *piece, u64 size) {
  if (piece) fwrite(piece, 1, size ? size : strlen(piece), file);
}

static bool list_kernels(struct call *call) {
  char *names;
  size_t size;
  FILE *file = open_memstream(&names, &size);
  if (!file) return fail(call, NO_MEMORY);
  struct declaration kernel;
  u64 count = 0;
  for (const char *at = source_of(call->created); next_kernel(&at, &kernel);)
    fprintf(file, "%s%.*s", count++ ? ";" : "", (int)kernel.length, kernel.name);
  fclose(file);
  bool fine = keep_text(call, P_KERNEL_NAMES, names) && keep_number(call, P_NUM_KERNELS, count);
  return free(names), fine;
}

bool load(struct call *call, const struct load *request) {
  if (!request->piece && !request->program_count && !(request->pieces && request->count))
    return fail(call, NULL_POINTER);
  char *binary;
  size_t size;
  FILE *file = open_memstream(&binary, &size);
  if (!file) return fail(call, NO_MEMORY);
  if (request->is_source || request->program_count) fputs(BINARY_MAGIC, file);
  if (request->size) write_piece(file, request->piece, request->size);
  for (u64 i = 0; i < (request->is_source ? request->count : !!request->count); i++)
    if (request->is_source || peek((u64)request->sizes, 0, 8))
      write_piece(file, request->pieces[i], peek((u64)request->sizes, 8 * i, 8));
  bool is_known = true;
  for (u64 i = 0; i < request->program_count; i++) {
    const char *source = source_of(object_find(request->programs[i]));
    write_piece(file, source, 0), fputc('\n', file);
    is_known &= !!source;
  }
  fclose(file);
  if (!is_known) *binary = 0;
  bool fine = keep_bytes(call, P_BINARIES, binary, size) &&
              (!request->is_source || keep_text(call, P_SOURCE, binary + strlen(BINARY_MAGIC)));
  return free(binary), fine && list_kernels(call);
}

static bool describe_kernel(struct call *call, const struct declaration *kernel) {
  char *name = strndup(kernel->name, kernel->length);
  bool fine = name ? keep_text(call, P_FUNCTION_NAME, name) : fail(call, NO_MEMORY);
  return free(name), fine && keep_number(call, P_NUM_ARGS, kernel->parameters);
}

bool name_kernel(struct call *call, const struct name_kernel *request) {
  const struct object *like = object_find(request->like);
  const struct kept *given = like ? kept_find(like, P_FUNCTION_NAME) : NULL;
  const char *name = given ? (const char *)given->bytes : request->name;
  if (!need(call, (u64)name)) return false;
  const struct object *program = existing(call, call->subject, KIND_PROGRAM);
  if (request->needs_build && !kept_find(program, P_BUILD_STATUS)) return fail(call, NOT_BUILT);
  object_register(call->created, request->key);
  const char *source = source_of(program);
  struct declaration kernel;
  for (const char *at = source; next_kernel(&at, &kernel);)
    if (token_is(kernel.name, kernel.length, name)) return describe_kernel(call, &kernel);
  /* The preprocessor can make a kernel of any name. */
  const struct kept *options = kept_find(program, P_BUILD_OPTIONS);
  if (source && !strstr(source, "#include") && !strstr(source, "#define") &&
      !(options && strstr((const char *)options->bytes, "-D")))
    return fail(call, NO_SUCH_NAME);
  return describe_kernel(call, &(struct declaration){name, strlen(name), 0});
}

u64 program_kernel_count(const struct object *program) {
  const struct kept *count = kept_find(program, P_NUM_KERNELS);
  return count ? count->number : 0;
}

void program_name_kernel(struct object *kernel, u64 index) {
  struct declaration found;
  for (const char *at = source_of(kernel->parent); next_kernel(&at, &found);)
    if (!index--)
      describe_kernel(&(struct call){.api = &(struct api){0}, .created = kernel}, &found);
}
