// The log of calls, and one job's attempts.

import { byId, clock, el, getJSON, millis, number, pill, repeat, show, size } from "./dom.js";

const pageSize = 50;
const filters = byId("filters");
const dialog = byId("job");

// A change of filters starts a new log, and abandons the old one's requests.
const newLog = () => ({ calls: [], newest: 0, requests: new AbortController(), query: new URLSearchParams(new FormData(filters)) });
let log = newLog();

async function load(older) {
  const current = log;
  if (current.loading) return;
  current.loading = true;
  try {
    const cursor = older ? `before=${current.calls.at(-1).id}` : `after=${current.newest}`;
    const { calls, newest } = await getJSON(`api/activity?${current.query}&${cursor}`, current.requests.signal);
    if (older) current.calls.push(...calls);
    else Object.assign(current, { newest, calls: [...calls, ...current.calls].slice(0, pageSize) });
    byId("older").hidden = (older ? calls : current.calls).length < pageSize;
    show(byId("calls"), table(current.calls, urlCell, "URL"));
  } catch (error) {
    if (current === log) show(byId("calls"), el("p.empty", error.message));
  } finally {
    current.loading = false;
  }
}

function restart() {
  log.requests.abort();
  log = newLog();
  byId("older").hidden = true;
  load(false);
}

const cause = (call) => [call.reason || call.error, call.retry_after_seconds && `wait ${call.retry_after_seconds}s`].filter(Boolean).join(", ");

function urlCell(call) {
  const url = call.url || "(deleted job)";
  return [call.job_id ? el("a", { href: `#job-${call.job_id}`, title: url }, url) : el("span", url), el("small", { title: cause(call) }, cause(call))];
}

const detailCell = (call) => [el("span", cause(call)), call.request_id && el("small", `request ${call.request_id}`)];

function table(calls, describe, heading) {
  if (!calls.length) return el("p.empty", "No calls to show.");
  const columns = [
    ["time", "Started", (c) => clock(c.started_at)],
    ["endpoint", "Endpoint", (c) => c.endpoint],
    ["outcome", "Outcome", (c) => pill(c.outcome)],
    ["status", "Status", (c) => String(c.status ?? "–")],
    ["what", heading, describe],
    ["figure", "Took", (c) => (c.duration_ms === null ? "–" : millis(c.duration_ms))],
    ["figure", "Size", (c) => size(c.bytes)],
    ["figure", "Credits", (c) => number(c.credits_billed)],
  ];
  return el("table",
    el("thead", el("tr", columns.map(([kind, name]) => el(`th.${kind}`, name)))),
    el("tbody", calls.map((call) => el("tr", columns.map(([kind, , cell]) => el(`td.${kind}`, cell(call)))))));
}

async function showJob() {
  const id = location.hash.match(/^#job-(\d+)$/)?.[1];
  if (!id) return dialog.close();
  const body = await getJSON(`api/jobs/${id}`).then(({ job, calls }) => [
    el("p.url", job.url),
    el("p.standing", pill(job.state), el("span.soft",
      [job.endpoint, job.batch && `batch ${job.batch}`, job.reason, job.until && `until ${clock(job.until)}`].filter(Boolean).join(" · "))),
    table(calls.reverse(), detailCell, "Detail"),
  ], (error) => el("p.empty", error.message));
  show(byId("job-title"), `Job ${id}`);
  show(byId("job-body"), body);
  dialog.showModal();
}

export function startActivity() {
  filters.addEventListener("change", restart);
  filters.addEventListener("submit", (event) => event.preventDefault());
  byId("older").addEventListener("click", () => {
    byId("live").checked = false;
    load(true);
  });
  byId("batches").addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    filters.elements.batch.value = target.value;
    byId("activity").scrollIntoView();
    restart();
  });
  byId("close").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => history.replaceState(null, "", "#"));
  addEventListener("hashchange", showJob);
  showJob();
  // Rows hold still under a mouse or the keyboard, so that one can be chosen.
  const held = () => byId("calls").querySelector(matchMedia("(hover: hover)").matches ? "tr:hover, :focus-visible" : ":focus-visible");
  repeat(() => byId("live").checked && !held() && load(false), 2000);
}
