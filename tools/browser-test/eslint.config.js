import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["tools/browser-test/*.js"], languageOptions: { globals: globals.node } },
  // That script declares its own `print`.
  { files: ["**/duktape/*.js"], rules: { "no-redeclare": ["error", { builtinGlobals: false }] } },
];
