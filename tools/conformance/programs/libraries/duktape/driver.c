/* duktape SIZE SCRIPT...: runs each script, with SIZE in the variable `size`. */
#include "driver.h"
#include <duktape.h>

enum { MAX_SCRIPT = 1 << 16 };

static duk_ret_t print(duk_context *context) {
  duk_push_string(context, " ");
  duk_insert(context, 0);
  duk_join(context, duk_get_top(context) - 1);
  puts(duk_safe_to_string(context, -1));
  return 0;
}

/* Calls a script's function from C, so that errors pass through here in both directions. */
static duk_ret_t apply_to_positive(duk_context *context) {
  duk_require_function(context, 0);
  if (duk_require_number(context, 1) <= 0) {
    return duk_range_error(context, "%g is not positive", duk_get_number(context, 1));
  }
  duk_call(context, 1);
  return 1;
}

static int run(duk_context *context, const char *path) {
  static char text[MAX_SCRIPT];
  FILE *file = fopen(path, "rb");
  if (file == NULL) {
    return 0;
  }
  size_t size = fread(text, 1, sizeof text, file);
  (void)fclose(file);
  if (duk_peval_lstring(context, text, size) != 0) {
    printf("error: %s\n", duk_safe_to_string(context, -1));
    return 0;
  }
  duk_pop(context);
  return 1;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  duk_context *context = duk_create_heap_default();
  duk_push_number(context, (double)size);
  duk_put_global_string(context, "size");
  duk_push_c_function(context, print, DUK_VARARGS);
  duk_put_global_string(context, "print");
  duk_push_c_function(context, apply_to_positive, 2);
  duk_put_global_string(context, "applyToPositive");
  int ok = 1;
  for (int i = 2; i < argc && ok; i++) {
    ok = run(context, argv[i]);
  }
  duk_destroy_heap(context);
  return ok ? 0 : 1;
}
