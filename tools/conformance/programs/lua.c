/* lua SIZE SCRIPT...: runs each script with SIZE as its argument. */
#include "driver.h"
#include "lauxlib.h"
#include "lualib.h"

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  lua_State *lua = luaL_newstate();
  if (lua == NULL) {
    return 2;
  }
  luaL_openlibs(lua);
  int status = LUA_OK;
  for (int i = 2; i < argc && status == LUA_OK; i++) {
    status = luaL_loadfile(lua, argv[i]);
    if (status == LUA_OK) {
      lua_pushinteger(lua, size);
      status = lua_pcall(lua, 1, 0, 0);
    }
  }
  if (status != LUA_OK) {
    printf("error: %s\n", lua_tostring(lua, -1));
  }
  lua_close(lua);
  return status == LUA_OK ? 0 : 1;
}
