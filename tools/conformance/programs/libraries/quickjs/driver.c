/* quickjs SIZE SCRIPT: runs the script with SIZE in the variable `size`, and prints its value. */
#include "driver.h"
#include <quickjs.h>

enum { MAX_SCRIPT = 1 << 16 };

static int run(JSContext *context, const char *path) {
  static char text[MAX_SCRIPT];
  FILE *file = fopen(path, "rb");
  if (file == NULL) {
    return 0;
  }
  size_t size = fread(text, 1, sizeof text - 1, file);
  (void)fclose(file);
  JSValue value = JS_Eval(context, text, size, path, JS_EVAL_TYPE_GLOBAL);
  int ok = !JS_IsException(value);
  value = ok ? value : JS_GetException(context);
  const char *shown = JS_ToCString(context, value);
  puts(shown);
  JS_FreeCString(context, shown);
  JS_FreeValue(context, value);
  return ok;
}

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  JSRuntime *runtime = JS_NewRuntime();
  JSContext *context = JS_NewContext(runtime);
  JSValue global = JS_GetGlobalObject(context);
  JS_SetPropertyStr(context, global, "size", JS_NewInt64(context, size));
  JS_FreeValue(context, global);
  int ok = argc == 3 && run(context, argv[2]);
  JS_FreeContext(context);
  JS_FreeRuntime(runtime);
  return ok ? 0 : 1;
}
