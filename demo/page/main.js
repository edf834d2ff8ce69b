import { inspect } from "wgk";

import { setUpBenchmark } from "./benchmark.js";
import { setUpChat } from "./chat.js";
import { find, showFailure } from "./dom.js";
import { enablePanels, Panel } from "./panel.js";
import { setUpSearch } from "./search.js";

setUpChat(new Panel(find(document, "#chat")));
setUpSearch(new Panel(find(document, "#search")));
setUpBenchmark(new Panel(find(document, "#benchmark")));

const adapter = find(document, "#adapter");
try {
  const { name, vendor, architecture, features, isSoftware } = (await inspect()).device;
  // Some browsers give only a PCI number as the name.
  const title = name.startsWith("0x") ? `${vendor} ${architecture}` : name;
  const facts = [title, ...features, ...(isSoftware ? ["runs on the CPU, so it is slow"] : [])];
  adapter.textContent = `Adapter: ${facts.join(" · ")}`;
  if (isSoftware) find(document, "#benchmark select").value = "64";
  enablePanels();
} catch (error) {
  showFailure(adapter, error);
}
