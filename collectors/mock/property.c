#include "mock/property.h"

#include <stdlib.h>
#include <string.h>

#include "mock/device.h"

static struct buffer encoded;

static struct object *subject_of(const struct call *call) {
  return call->created ? call->created : call->subject ? call->subject : call->device;
}

static bool keep(struct call *call, enum property property, struct value value) {
  struct object *object = subject_of(call);
  if (!object) return fail(call, NO_DEVICE);
  struct kept *kept = calloc(1, sizeof *kept + value.size + 1), **link = &object->kept;
  if (!kept) return fail(call, NO_MEMORY);
  *kept = (struct kept){NULL, property, value.type, value.number, value.size};
  if (value.size) memcpy(kept->bytes, value.pointer, value.size);
  while (*link && (*link)->property != property) link = &(*link)->next;
  if (*link) kept->next = (*link)->next, free(*link);
  *link = kept;
  return true;
}

bool keep_number(struct call *call, enum property property, u64 number) {
  return keep(call, property, (struct value){.type = NUMBER, .number = number});
}

bool keep_bytes(struct call *call, enum property property, const void *bytes, size_t size) {
  return !bytes || keep(call, property, (struct value){BYTES, 0, bytes, size});
}

bool keep_text(struct call *call, enum property property, const char *text) {
  return keep_bytes(call, property, text ? text : "", text ? strlen(text) + 1 : 1);
}

bool keep_symbol(struct call *call, enum property property, const char *symbol) {
  return keep(call, property, (struct value){WRITTEN, 0, symbol, strlen(symbol)});
}

bool keep_setting(struct call *call, const struct query *query, const void *value) {
  if (!query) return fail(call, UNKNOWN_QUERY);
  return need(call, (u64)value) && keep_bytes(call, query->property, value, query->layout->size);
}

const struct kept *kept_find(const struct object *object, enum property property) {
  const struct kept *kept = object->kept;
  while (kept && kept->property != property) kept = kept->next;
  return kept;
}

u64 kept_factor(u64 handle, enum property property) {
  const struct kept *kept = kept_find(object_find(handle), property);
  return kept ? kept->number : 1;
}

void properties_forget(struct object *object) {
  for (struct kept *kept; (kept = object->kept); free(kept)) object->kept = kept->next;
}

static struct value written(const char *text) {
  if (text == UNSUPPORTED) return (struct value){.type = REFUSED, .number = UNSUPPORTED_QUERY};
  return (struct value){.type = text ? WRITTEN : ABSENT, .pointer = text};
}

static struct value look_up(const struct object *object, enum property property) {
  if (property == P_BACKEND && object->platform) object = object->platform;
  const char *text = NULL;
  if (object->platform) {
    const struct description *description = &object->platform->as_platform->description;
    if (object->kind == KIND_DEVICE)
      text = description_value(description, KIND_COUNT + object->as_device->index, property);
    if (!text) text = description_value(description, object->kind, property);
  }
  if (text) return written(text);
  const struct kept *kept = kept_find(object, property);
  if (kept) return (struct value){kept->type, kept->number, kept->bytes, kept->size};
  struct value value = property_state(object, property);
  return value.type ? value : written(description_value(&defaults, object->kind, property));
}

double property_number(const struct object *object, enum property property) {
  static const struct field real = {.type = REAL, .size = 8};
  struct value value = look_up(object, property);
  if (value.type != WRITTEN) value = written(description_value(&defaults, object->kind, property));
  value_encode(value.pointer, &(struct layout){8, 1, false, &real}, 0, &encoded);
  return *(double *)encoded.bytes;
}

u64 property_integer(const struct object *object, enum property property,
                     const struct layout *layout) {
  struct value value = look_up(object, property);
  value_encode(value.type == WRITTEN ? value.pointer : "", layout, 0, &encoded);
  return load_integer(encoded.bytes, layout->size);
}

static void encode_bytes(const struct call *call, const struct layout *layout, struct value value) {
  size_t size = layout->is_list || !layout->size ? value.size : layout->size;
  memcpy(buffer_grow(&encoded, size), value.pointer, least(size, value.size));
  for (size_t at = 0; layout->fields->type == HANDLE && at < size; at += 8)
    *(u64 *)(encoded.bytes + at) = handle_of(call, *(struct object **)(encoded.bytes + at));
}

static bool encode(struct call *call, const struct query *query) {
  const struct object *object = subject_of(call);
  if (!query) return fail(call, UNKNOWN_QUERY);
  if (!object) object = existing(call, NULL, KIND_PLATFORM);
  if (!object && !(object = device_by_ordinal(0))) return fail(call, NO_DEVICE);
  const struct layout *layout = query->layout;
  struct value value = look_up(object, query->property);
  encoded.size = 0;
  if (value.type == REFUSED) return fail(call, (enum cause)value.number);
  if (value.type == OBJECT && layout->fields->type != HANDLE)
    value.type = NUMBER,
    value.number =
        value.pointer ? ((const struct object *)value.pointer)->device->as_device->ordinal : 0;
  if (layout->fields->type == TEXT_POINTER && !layout->is_list)
    put(buffer_grow(&encoded, 8), 8, (u64)(value.type == BYTES ? value.pointer : ""));
  else if (value.type == OBJECT)
    put(buffer_grow(&encoded, 8), 8, handle_of(call, value.pointer));
  else if (value.type == NUMBER && layout->size)
    put(buffer_grow(&encoded, layout->size), least(layout->size, 8), value.number);
  else if (value.type == BYTES)
    encode_bytes(call, layout, value);
  else
    value_encode(value.type == WRITTEN ? value.pointer : "", layout, query->skip, &encoded);
  return true;
}

const struct query *query_select(const struct queries *queries, u64 selector) {
  size_t low = 0, high = queries->count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (queries->all[middle].selector == selector) return &queries->all[middle];
    queries->all[middle].selector < selector ? (low = middle + 1) : (high = middle);
  }
  return NULL;
}

/* The one answer that goes where the output points, once for each device. */
static bool answer_binaries(struct call *call, u8 **out, u64 capacity, u64 *size) {
  const struct kept *binary = kept_find(call->subject, P_BINARIES);
  u64 count = property_state(call->subject, P_NUM_DEVICES).number;
  if (out && capacity < 8 * count) return fail(call, ANSWER_TOO_LARGE);
  for (u64 i = 0; out && binary && i < count; i++)
    if (out[i]) memcpy(out[i], binary->bytes, binary->size);
  return put(size, 8, 8 * count);
}

bool answer_sized(struct call *call, const struct query *query, void *out, u64 capacity,
                  u64 *size) {
  if (query && query->property == P_BINARIES) return answer_binaries(call, out, capacity, size);
  if (!encode(call, query)) return false;
  if (out && capacity < encoded.size) return fail(call, ANSWER_TOO_LARGE);
  if (out && encoded.size) memcpy(out, encoded.bytes, encoded.size);
  return put(size, 8, encoded.size);
}

bool answer_counted(struct call *call, const struct query *query, void *out, u64 capacity,
                    u32 *count) {
  if (!encode(call, query)) return false;
  u64 size = least(encoded.size, capacity * query->layout->size);
  if (out && size) memcpy(out, encoded.bytes, size);
  return put(count, 4, encoded.size / query->layout->size);
}

bool answer(struct call *call, const struct query *query, void *out, u64 size) {
  if (query && !out) return true;
  if (query && query->property == P_DEVICE_COUNT) put(out, size, 0); /* even with no device */
  if (!encode(call, query)) return false;
  if (!size) size = query->layout->size;
  if (!size) return true;
  if (encoded.size < size) buffer_grow(&encoded, size - encoded.size);
  memcpy(out, encoded.bytes, size);
  if (!query->layout->size) ((char *)out)[size - 1] = 0;
  return true;
}
