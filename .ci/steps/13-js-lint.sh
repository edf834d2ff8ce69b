# ESLint and Prettier on all JavaScript, and TypeScript's checker on what is not a test.
use_node_tools
eslint
project_files '*.js' '*.mjs' | xargs -0 prettier --check
tsc --project examples/web
tsc --project bindings/js
tsc --project benchmarks
