#include "mock/value.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

u8 *buffer_grow(struct buffer *buffer, size_t more) {
  if (!buffer->bytes || buffer->size + more > buffer->capacity) {
    buffer->capacity = 2 * (buffer->size + more) + 64;
    if (!(buffer->bytes = realloc(buffer->bytes, buffer->capacity))) abort();
  }
  buffer->size += more;
  return memset(buffer->bytes + buffer->size - more, 0, more);
}

static const char *read_escape(const char *at, struct buffer *token) {
  static const char letters[] = "btnfr", meanings[] = "\b\t\n\f\r";
  if (*at != 'u' || strspn(at + 1, "0123456789abcdefABCDEF") < 4) {
    const char *letter = strchr(letters, *at);
    *buffer_grow(token, 1) = (u8)(letter ? meanings[letter - letters] : *at);
    return at + 1;
  }
  unsigned long code = strtoul((char[]){at[1], at[2], at[3], at[4], 0}, NULL, 16);
  int more = (code > 0x7f) + (code > 0x7ff);
  *buffer_grow(token, 1) = (u8)((more ? 0xff80 >> more : 0) | code >> 6 * more);
  while (more--) *buffer_grow(token, 1) = 0x80 | (code >> 6 * more & 0x3f);
  return at + 5;
}

bool value_next(const char **text, struct buffer *token, bool *is_quoted) {
  const char *at = *text;
  while (*(at += strspn(at, "[], \t\r\n")) == '#') at = strchrnul(at, '\n');
  if (!*at) return false;
  char quote = *at;
  token->size = 0;
  if ((*is_quoted = quote == '"' || quote == '\'')) {
    for (at++; *at && *at != quote;)
      if (*at == '\\' && quote == '"' && at[1])
        at = read_escape(at + 1, token);
      else
        *buffer_grow(token, 1) = (u8)*at++;
    at += !!*at;
  } else {
    size_t length = strcspn(at, "[], \t\r\n#");
    memcpy(buffer_grow(token, length), at, length), at += length;
  }
  buffer_grow(token, 1);
  *text = at;
  return true;
}

static const struct symbol *symbol_find(const struct symbol *symbol, const char *name) {
  for (; symbol && symbol->name; symbol++)
    if (!strcasecmp(name, symbol->short_name) || !strcmp(name, symbol->name)) return symbol;
  return NULL;
}

u64 symbol_value(const struct symbol *symbols, const char *name) {
  const struct symbol *symbol = symbol_find(symbols, name);
  return symbol ? symbol->value : 0;
}

static void drop_underscores(char *word) {
  for (const char *from = word; (*word = *from); from++) word += *from != '_';
}

static bool read_integer(char *word, const struct field *field, u64 *value) {
  const struct symbol *symbol = symbol_find(field->symbols, word);
  if (symbol) return *value |= symbol->value, true;
  if (!strcmp(word, "true") || !strcmp(word, "false")) return *value |= *word == 't', true;
  char *end;
  int saved = errno;
  drop_underscores(word), errno = 0;
  u64 number = strtoull(word, &end, strchr(word, 'x') ? 16 : 10);
  bool is_number = *word && !*end && !errno;
  errno = saved;
  if (is_number) *value |= number;
  return is_number && (field->size == 8 || !((*word == '-' ? ~number : number) >> 8 * field->size));
}

static bool read_real(char *word, const struct field *field, u8 *to) {
  static locale_t plain;
  if (!plain) plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  char *end;
  drop_underscores(word);
  double number = strtod_l(word, &end, plain);
  memcpy(to, field->size == 4 ? (void *)&(float){(float)number} : &number, field->size);
  return *word && !*end && isfinite(number);
}

static bool encode_field(char *token, bool is_quoted, const struct field *field, u8 *to) {
  if (field->type == TEXT) return strncpy((char *)to, token, field->size - 1), is_quoted;
  if (field->type == REAL) return read_real(token, field, to);
  if (field->type != INTEGER) return false;
  u64 value = 0;
  bool is_known = false;
  for (char *word; (word = strsep(&token, "|"));) is_known |= read_integer(word, field, &value);
  memcpy(to, &value, field->size);
  return is_known;
}

bool value_encode(const char *text, const struct layout *layout, unsigned skip,
                  struct buffer *out) {
  static struct buffer token;
  bool is_quoted = false, fits = true;
  out->size = 0;
  while (skip--) value_next(&text, &token, &is_quoted);
  if (!layout->size) {
    if (!value_next(&text, out, &is_quoted)) buffer_grow(out, 1);
    return is_quoted && !value_next(&text, &token, &is_quoted);
  }
  u32 count = 0;
  for (; layout->field_count && value_next(&text, &token, &is_quoted); count++) {
    if (count == layout->field_count && !layout->is_list) return false;
    if (!(count % layout->field_count)) buffer_grow(out, layout->size);
    const struct field *field = &layout->fields[count % layout->field_count];
    fits &= encode_field((char *)token.bytes, is_quoted, field,
                         out->bytes + out->size - layout->size + field->offset);
  }
  if (!count && !layout->is_list) return buffer_grow(out, layout->size), false;
  return fits;
}
