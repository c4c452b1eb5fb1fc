/* Switches XPTI on for libsycl alone, by answering its getenv. The program's environment stays as
 * it was, and so do the subscribers that it names. */
#include "hooks/xpti.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "faults/control.h"
#include "faults/skip.h"
#include "hooks/libc.h"
#include "hooks/release.h"
#include "settings.h"
#include "trace/process.h"

enum { FUNCTION_WITH_ARGS_BEGIN = 28, FUNCTION_WITH_ARGS_END = 29 };
#define CALL_STREAM "ur.call"
#define DEBUG_STREAM "ur.call.debug"
#define FRAMEWORK "libxptifw.so"

static char framework_path[PATH_LIMIT] = FRAMEWORK;
static const struct link_map *framework;
static bool counted_as_lost, has_other_subscribers = true;
static int call_stream = -1, debug_stream = -1;
static int (*their_notify)(u8, u16, void *, void *, u64, const void *);
static bool (*their_is_enabled)(u8 stream, u16 type);
static bool (*their_is_on)(void);
static u64 (*their_new_id)(void);
static int32_t (*their_keep)(const char *data, size_t size, u8 type);
static u8 (*register_stream)(const char *name);
static int (*register_callback)(u8 stream, u16 type, const void *callback);

static bool user_enabled_xpti(void) {
  const char *value = application_getenv("XPTI_TRACE_ENABLE");
  bool off = value && (!strcmp(value, "0") || !strcmp(value, "false"));
  return !off && application_getenv("XPTI_FRAMEWORK_DISPATCHER");
}

static const char *join(char *list, const char *theirs, char separator, const char *ours) {
  if (!theirs || !*theirs) return ours;
  return format_path(list, "%s%c%s", theirs, separator, ours) ? list : theirs;
}

static const char *getenv_enabling_xpti(const char *name) {
  static char layers[PATH_LIMIT], subscribers[PATH_LIMIT];
  const char *theirs = application_getenv(name);
  if (!xpti_layer) return theirs;
  if (!strcmp(name, "XPTI_TRACE_ENABLE")) return "1";
  if (!strcmp(name, "XPTI_FRAMEWORK_DISPATCHER"))
    return user_enabled_xpti() ? theirs : framework_path;
  if (!strcmp(name, "XPTI_SUBSCRIBERS"))
    return join(subscribers, user_enabled_xpti() ? theirs : NULL, ',', bridge_path());
  if (!strcmp(name, "UR_ENABLE_LOADER_INTERCEPT")) return skip_intercept_setting(theirs);
  if (strcmp(name, "UR_ENABLE_LAYERS")) return theirs;
  /* Unified Runtime is starting. Until its stream reaches us, its calls count as lost. */
  if (call_stream < 0 && !counted_as_lost) {
    counted_as_lost = true;
    process_open();
    process_count_loss(LOSS_XPTI);
  }
  /* Unified Runtime throws if a layer is named twice. */
  return theirs && strstr(theirs, "UR_LAYER_TRACING")
             ? theirs
             : join(layers, theirs, ';', "UR_LAYER_TRACING");
}

static void listen(void) {}

/* Unified Runtime reports nothing unless its stream has a subscriber. */
static void stream_starts(unsigned major, unsigned minor, const char *version, const char *stream) {
  (void)major, (void)minor, (void)version;
  if (!xpti_layer || !register_callback || !stream || strcmp(stream, CALL_STREAM)) return;
  has_other_subscribers = user_enabled_xpti();
  debug_stream = register_stream(DEBUG_STREAM);
  call_stream = register_stream(CALL_STREAM);
  register_callback((u8)call_stream, FUNCTION_WITH_ARGS_BEGIN, listen);
  if (counted_as_lost) process_retract_loss(LOSS_XPTI);
  counted_as_lost = false;
  faults_meet_libsycl();
}

/* The framework's own dispatch costs more than recording does, so it runs only for others. Once
 * one of them listens to the debug stream, Unified Runtime reports on that one alone. */
static int notify(u8 stream, u16 type, void *parent, void *event, u64 instance,
                  const void *payload) {
  bool is_call = stream == call_stream || stream == debug_stream;
  if (is_call && type == FUNCTION_WITH_ARGS_END) xpti_call_ends(payload);
  int result =
      has_other_subscribers ? their_notify(stream, type, parent, event, instance, payload) : 0;
  if (is_call && type == FUNCTION_WITH_ARGS_BEGIN) xpti_call_begins(payload);
  return result;
}

static bool is_enabled(u8 stream, u16 type) {
  return has_other_subscribers ? their_is_enabled(stream, type) : stream == call_stream;
}

/* Only SYCL's own instrumentation asks this, which costs more than Unified Runtime's. */
static bool is_on(void) { return has_other_subscribers && their_is_on(); }

/* Any id but UINT64_MAX, for which Unified Runtime reports no return. */
static u64 new_id(void) { return has_other_subscribers ? their_new_id() : 0; }

/* SYCL describes some work even when it is off, and the framework would keep that for ever. */
static int32_t keep(const char *data, size_t size, u8 type) {
  return has_other_subscribers ? their_keep(data, size, type) : 0;
}

/* Returns the function that was there. */
static void *replace(const struct object *object, const char *name, void *ours) {
  ElfW(Sym) *symbol = object_definition(object, name);
  void *theirs = symbol ? object_address(object, symbol) : NULL;
  if (symbol) object_redirect(object, symbol, ours);
  return theirs;
}

static void framework_opened(const struct object *object) {
  ElfW(Sym) *stream = object_definition(object, "xptiRegisterStream");
  ElfW(Sym) *callback = object_definition(object, "xptiRegisterCallback");
  if (framework || !stream || !callback || !object_definition(object, "xptiNotifySubscribers") ||
      !object_definition(object, "xptiCheckTraceEnabled"))
    return;
  framework = object->map;
  register_stream = object_address(object, stream);
  register_callback = object_address(object, callback);
  their_notify = replace(object, "xptiNotifySubscribers", notify);
  their_is_enabled = replace(object, "xptiCheckTraceEnabled", is_enabled);
  their_is_on = replace(object, "xptiTraceEnabled", is_on);
  their_new_id = replace(object, "xptiGetUniqueId", new_id);
  their_keep = replace(object, "xptiRegisterObject", keep);
  object_redirect(object, object_import(object, "getenv"), getenv_enabling_xpti);
}

static void sycl_opened(const struct object *object) {
  struct span file = file_view(AT_FDCWD, object->map->l_name);
  struct span strings = file_section(file, ".rodata");
  if (strings.size && memmem(strings.start, strings.size, DEBUG_STREAM, sizeof DEBUG_STREAM)) {
    xpti_layer = release_identify("ur", object, strings);
    int directory = (int)(object->file_name - object->map->l_name);
    if (!format_path(framework_path, "%.*s" FRAMEWORK, directory, object->map->l_name) ||
        SYS(faccessat, AT_FDCWD, framework_path, R_OK))
      strcpy(framework_path, FRAMEWORK);
    if (!object_redirect(object, object_import(object, "getenv"), getenv_enabling_xpti))
      process_count_loss(LOSS_HOOK);
  }
  file_unview(file);
}

void xpti_object_opened(const struct object *object) {
  if (!settings_want_api("ur")) return;
  if (strstr(object->file_name, "libsycl") && !object_needs(object, "libur_loader"))
    sycl_opened(object);
  else if (!strcmp(object->file_name, BRIDGE_NAME))
    object_redirect(object, object_definition(object, "xptiTraceInit"), stream_starts);
  else if (strstr(object->file_name, "xptifw"))
    framework_opened(object);
}

void xpti_object_closed(const struct link_map *map) {
  if (map == framework) framework = NULL;
}
