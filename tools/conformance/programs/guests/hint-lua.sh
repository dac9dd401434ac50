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

# A function's code does not change once it is compiled or loaded.
code='f->code, f->sizecode * sizeof(Instruction)'
after lparser.c 'luaM_shrinkvector(L, f->code,' "  irtool_freeze($code);"
after lundump.c 'loadVector(S, f->code, n);' "  irtool_freeze($code);"
after lfunc.c 'void luaF_freeproto (' "  irtool_thaw($code);"
