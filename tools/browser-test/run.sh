#!/usr/bin/env bash
# Lints the report's page, checks its types, and tests it in a browser.
# Usage: run.sh IRTOOL, with the plugin `faulty` built beside it.
# Needs Node.js 20, and `chromium` on the path or in $CHROMIUM.
set -euo pipefail
IRTOOL=$(realpath "${1:?name the irtool binary}")
export IRTOOL
cd "$(dirname "$0")/../.."

here=tools/browser-test
[ -d $here/node_modules ] || npm ci --prefix $here --no-audit --no-fund
$here/node_modules/.bin/eslint --config $here/eslint.config.js tools/irtool/report/page $here/*.js \
    tools/conformance/programs/libraries/duktape
$here/node_modules/.bin/tsc --project $here
node --test $here/report.test.js
