// Shows the view that the address names, and keeps the daemon's state in the header.

import { showActivity } from "./activity.js";
import { address, bind, refined } from "./address.js";
import { showBatches } from "./batches.js";
import { drawChart } from "./chart.js";
import { byId, clock, el, empty, getJSON, repeat, show, toneOf } from "./dom.js";
import { showJob } from "./job.js";
import { showJobs } from "./jobs.js";
import { drawOverview } from "./overview.js";
import { showSchedule, showSchedules } from "./schedules.js";

let snapshot;
let visit = new AbortController();

// A view is the part of the page that it fills, and a function that does so until its signal aborts.
function viewAt({ view, name }) {
  switch (view) {
    case "overview": return ["overview", redraw];
    case "activity": return ["activity", showActivity];
    case "jobs": return name ? ["page", showJob] : ["jobs", showJobs];
    case "batches": return ["page", showBatches];
    case "schedules": return ["page", name ? showSchedule : showSchedules];
    default: return ["page", () => show(byId("page"), empty("There is no such view."))];
  }
}

function route() {
  visit.abort();
  visit = new AbortController();
  const here = address();
  const [part, start] = viewAt(here);
  for (const node of document.querySelectorAll("[data-view]")) node.hidden = node.dataset.view !== part;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.text.toLowerCase() === here.view ? "page" : null;
  document.title = ["crawld", here.view, here.name].filter(Boolean).join(" · ");
  show(byId("page"));
  if (part !== "overview") scrollTo(0, 0);
  start(here, visit.signal);
}

function redraw() {
  const { view, filters } = address();
  if (!snapshot || view !== "overview") return;
  drawOverview(snapshot);
  drawChart(snapshot, filters.chart);
}

function report(word, ...troubles) {
  byId("daemon").className = `pill ${toneOf(word)}`;
  show(byId("daemon"), word);
  show(byId("trouble"), troubles.flat().map((trouble) => el(`li.notice.${toneOf(word) === "bad" ? "bad" : "warn"}`, trouble)));
  document.body.classList.toggle("stale", word === "no answer");
}

async function refresh() {
  try {
    snapshot = await getJSON("api/status", AbortSignal.timeout(10000));
  } catch (error) {
    return report("no answer", `crawld gives no status, so these figures are old: ${error.message}`);
  }
  const alerts = snapshot.alerts.map(({ endpoints, text }) => [el("b", `${endpoints}: `), text]);
  if (snapshot.unhealthy) report("unhealthy", snapshot.unhealthy, alerts);
  else if (snapshot.daemon_running) report(snapshot.activity, alerts);
  else report(snapshot.activity, "No daemon is running on this database.", alerts);
  show(byId("db"), snapshot.db);
  show(byId("clock"), `${clock(snapshot.at)} UTC`);
  redraw();
}

for (const id of ["chart-filters", "call-filters", "job-filters"]) bind(byId(id));
bind(byId("find"), (values) => (values.q || address().view !== "jobs" ? { view: "jobs", filters: values } : refined(values)));
addEventListener("resize", redraw);
addEventListener("hashchange", route);
route();
repeat(refresh, 1000);
