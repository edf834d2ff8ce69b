# tests/jinja holds the template engine to probes.json. This holds that file to npm's engine.
use_scratch_folder
cp tests/jinja/{package.json,probes.json,update_probes.js} "$scratch"
cd "$scratch" || exit
npm install --silent
node update_probes.js --check
