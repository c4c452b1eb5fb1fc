/* A program that was already running may have looked extension functions up, and kept them. */
#include "attach/extensions.h"

#include <string.h>

#include "attach/moves.h"
#include "call/application.h"
#include "hooks/release.h"
#include "settings.h"

/* Where clGetExtensionFunctionAddressForPlatform is in the table that a platform starts with. */
#define LOOK_UP_SLOT 107

typedef void *look_up_function(void *platform, const char *name);

void extensions_add_moves(const struct object *object) {
  const struct plan *plan = release_newest("opencl");
  const ElfW(Sym) *entry = object_definition(object, "clGetExtensionFunctionAddress");
  /* A loader would load its drivers to answer. A driver has been asked this by its loader. */
  if (!plan || !entry || !settings_want_api("opencl") || release_names_runtime(plan, object) ||
      (!object_definition(object, "clIcdGetPlatformIDsKHR") &&
       object_definition(object, plan_at(plan, plan->anchor))))
    return;
  void *(*find)(const char *) = unhooked(object_address(object, entry));
  int (*list)(u32, void **, u32 *) = unhooked(find("clIcdGetPlatformIDsKHR"));
  const struct layer *layer = layer_get(plan, "opencl", true);
  void *platforms[16];
  u32 count = 0;
  if (!layer || !list || list(LENGTH(platforms), platforms, &count)) return;
  for (u32 i = 0; i < least(count, LENGTH(platforms)); i++) {
    look_up_function *look_up = unhooked((*(void ***)platforms[i])[LOOK_UP_SLOT]);
    for (u32 index = 0; look_up && index < plan->function_count; index++) {
      const char *name = plan_at(plan, plan_function(plan, index)->name);
      /* An extension's name ends in its vendor's, in capitals. */
      const char *end = name + strlen(name);
      if (strspn(end - 2, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") < 2) continue;
      void *function = look_up(platforms[i], name);
      if (function) moves_add(function, hook_looked_up(layer, name, function));
    }
  }
}
