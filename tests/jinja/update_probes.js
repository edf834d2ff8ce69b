// Fills in probes.json with what @huggingface/jinja prints for each source, or null where it throws.
// With --check it writes nothing, and fails if the file differs.
import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { Template } from "@huggingface/jinja";

const { values: options } = parseArgs({ options: { check: { type: "boolean" } } });
const path = new URL("probes.json", import.meta.url);
const probes = JSON.parse(readFileSync(path, "utf8"));

// probes_test.cpp has the same helpers.
const context = { ...probes.context, half: (x) => x / 2, nothing: () => {}, max: Math.max };

function render(source) {
  try {
    return new Template(source).render(context);
  } catch {
    return null;
  }
}

function update(groups, toTemplate) {
  for (const group of Object.values(groups)) {
    for (const [source, stored] of Object.entries(group)) {
      group[source] = render(toTemplate(source));
      if (options.check && group[source] !== stored) {
        console.error("%j gives %j, but probes.json has %j", source, group[source], stored);
        process.exitCode = 1;
      }
    }
  }
}

update(probes.expressions, (source) => `{{ ${source} }}`);
update(probes.templates, (source) => source);
if (!options.check) {
  writeFileSync(path, JSON.stringify(probes, null, 1) + "\n");
}
