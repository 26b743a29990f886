import { startActivity } from "./activity.js";
import { drawChart } from "./chart.js";
import { byId, getJSON, repeat, show } from "./dom.js";
import { drawOverview } from "./overview.js";

let snapshot;

function report(word, trouble) {
  byId("daemon").className = trouble ? "pill bad" : "pill good";
  show(byId("daemon"), word);
  byId("trouble").hidden = !trouble;
  show(byId("trouble"), trouble);
  document.body.classList.toggle("stale", word === "no answer");
}

async function refresh() {
  try {
    snapshot = await getJSON("api/status", AbortSignal.timeout(10000));
  } catch (error) {
    return report("no answer", `crawld gives no status, so these figures are old: ${error.message}`);
  }
  if (snapshot.unhealthy) report("unhealthy", snapshot.unhealthy);
  else if (snapshot.daemon_running) report("running", "");
  else report("not running", "No daemon is running on this database.");
  drawOverview(snapshot);
  drawChart(snapshot);
}

const redrawChart = () => snapshot && drawChart(snapshot);
addEventListener("resize", redrawChart);
byId("chart-endpoint").addEventListener("change", redrawChart);
repeat(refresh, 1000);
startActivity();
