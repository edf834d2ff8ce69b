import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", ".deps/", "bindings/js/types/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.node } } },
];
