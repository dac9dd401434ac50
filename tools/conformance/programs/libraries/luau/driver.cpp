// luau SIZE SCRIPT...: compiles each script at each level, and runs it with SIZE as its argument.
#include "driver.h"

#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>

#include <Luau/Compiler.h>
#include <lua.h>
#include <lualib.h>

namespace {

int live_guards = 0;

struct Guard {
  Guard() { live_guards++; }
  ~Guard() { live_guards--; }
};

// Leaves a function on the stack, or else a message.
bool load(lua_State *lua, const std::string &source, int level) {
  Luau::CompileOptions options;
  options.optimizationLevel = level;
  std::string bytecode = Luau::compile(source, options);
  return luau_load(lua, "=script", bytecode.data(), bytecode.size(), 0) == 0;
}

// The parser and the compiler report errors by exceptions.
int compile(lua_State *lua) {
  if (!load(lua, luaL_checkstring(lua, 1), 2)) {
    lua_error(lua);
  }
  return 1;
}

// An error in the script's function must run the destructor here.
int guarded(lua_State *lua) {
  Guard guard;
  lua_call(lua, lua_gettop(lua) - 1, 1);
  return 1;
}

int throw_from_host(lua_State *lua) { throw std::out_of_range(luaL_checkstring(lua, 1)); }

bool run(const std::string &source, long size, int level) {
  std::unique_ptr<lua_State, void (*)(lua_State *)> owner(luaL_newstate(), lua_close);
  lua_State *lua = owner.get();
  luaL_openlibs(lua);
  const luaL_Reg functions[] = {
      {"compile", compile}, {"guarded", guarded}, {"throwFromHost", throw_from_host}, {}};
  luaL_register(lua, "host", functions);
  // The VM takes its fast paths to the library only in a sandbox.
  luaL_sandbox(lua);
  luaL_sandboxthread(lua);
  bool ok = load(lua, source, level);
  if (ok) {
    lua_pushnumber(lua, static_cast<double>(size));
    ok = lua_pcall(lua, 1, 0, 0) == LUA_OK;
  }
  printf("level %d: %s, %d guards left\n", level, ok ? "done" : lua_tostring(lua, -1), live_guards);
  return ok;
}

} // namespace

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  for (int i = 2; i < argc; i++) {
    std::ostringstream source;
    source << std::ifstream(argv[i]).rdbuf();
    for (int level = 0; level <= 2; level++) {
      if (!run(source.str(), size, level)) {
        return 1;
      }
    }
  }
  return 0;
}
