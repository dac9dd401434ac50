#!/usr/bin/env bash
# hint-lua.sh DIR: adds irtool's hints for meta-tracing to the sources of Lua 5.4 in DIR.
set -euo pipefail
cd "$1"

# after FILE TEXT LINE: puts LINE after the one line of FILE that has TEXT.
after() {
    if [ "$(grep -cF -- "$2" "$1")" != 1 ]; then
        echo "error: $1 must have \`$2\` exactly once" >&2
        exit 1
    fi
    TEXT=$2 LINE=$3 awk '{ print } index($0, ENVIRON["TEXT"]) { print ENVIRON["LINE"] }' "$1" >"$1.new"
    mv "$1.new" "$1"
}

after llimits.h '#include "lua.h"' '#include "irtool.h"'
after lvm.c '#define vmfetch()' "  irtool_position((uintptr_t)pc); \\"
# A `switch` needs the hint once, and a table of labels in each handler, which takes longer to compile.
after lvm.c '#define lvm_c' '#define LUA_USE_JUMPTABLE 0'

# A function's code and constants do not change once it is compiled or loaded.
code='f->code, f->sizecode * sizeof(Instruction)'
constants='f->k, f->sizek * sizeof(TValue)'
after lparser.c 'luaM_shrinkvector(L, f->k,' "  irtool_freeze($code); irtool_freeze($constants);"
after lundump.c 'loadConstants(S, f);' "  irtool_freeze($code); irtool_freeze($constants);"
after lfunc.c 'void luaF_freeproto (' "  irtool_thaw($code); irtool_thaw($constants);"
