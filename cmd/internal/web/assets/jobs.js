// The search, and lists of jobs.

import { jobLink, jobsLink, link, pager, query } from "./address.js";
import { byId, clock, el, empty, getJSON, number, pill, show, table } from "./dom.js";

const pageSize = 50;
// Each request looks for about half a second.
const mostRequests = 8;

export async function showJobs({ filters }, signal) {
  show(byId("jobs-title"), filters.q ? "Jobs whose URL has that text" : "Jobs");
  show(byId("names"));
  show(byId("jobs"), empty("Looking…"));
  try {
    if (filters.q) show(byId("names"), names(await getJSON(`api/names${query({ q: filters.q })}`, signal), filters.q));
    await search(filters, signal);
  } catch (error) {
    if (!signal.aborted) show(byId("jobs"), empty(error.message));
  }
}

async function search(filters, signal) {
  const jobs = [];
  let { before } = filters;
  for (let requests = 1, done = false; !done; requests++) {
    const found = await getJSON(`api/jobs${query({ ...filters, before })}`, signal);
    jobs.push(...found.jobs);
    before = found.before;
    const full = jobs.length >= pageSize;
    done = !before || full || requests === mostRequests;
    const reach = `jobs ${number(before)} to ${number(filters.before ? filters.before - 1 : found.newest)}`;
    show(byId("jobs"),
      jobs.length > 0 && jobTable(jobs),
      !before && !jobs.length && empty(filters.before ? "No older job matches." : "No job matches."),
      before && !full && empty(done ? `The search has looked only at ${reach}. Older jobs may match too.` : `Looking… So far at ${reach}.`),
      done && pager("before", before, ["Newest jobs", full ? "Older jobs" : "Keep looking"]));
  }
}

const jobTable = (jobs) => table(jobs, [
  ["time.named", "Job", (j) => String(j.id)],
  ["endpoint", "Endpoint", (j) => j.endpoint],
  ["outcome", "State", (j) => pill(j.state)],
  ["status", "Status", (j) => String(j.status ?? "")],
  ["what", "URL", (j) => [el("span.url", jobLink(j.id, j.url || "(no URL)")), j.error && el("small", j.error)]],
  ["name", "Batch", (j) => j.batch && jobsLink({ batch: j.batch }, j.batch)],
  ["figure", "Ended", (j) => j.ended_at && clock(j.ended_at)],
]);

function names({ job, batches, hosts, most }, q) {
  const row = (kind, name, note) => el("li", el("span.soft", kind), el("span", name, note && el("span.soft", ` ${note}`)));
  const rows = [
    job && row("Job", jobLink(job.id, String(job.id)), `${job.state} · ${job.url}`),
    ...(batches ?? []).map((b) => row("Batch", jobsLink({ batch: b.batch }, b.batch),
      `${number(b.queued)} queued · ${number(b.done)} done · ${number(b.failed)} failed`)),
    batches?.length === most && row("", link({ view: "batches", filters: { q } }, "All batches with that text")),
    ...(hosts ?? []).map((h) => row("Host", jobsLink({ host: h.host }, h.host),
      `on ${h.endpoint}` + (h.until ? ` · left alone until ${clock(h.until)}: ${h.reason}` : ""))),
    hosts?.length === most && row("", el("span.soft", "More hosts may match.")),
  ].filter(Boolean);
  return rows.length > 0 && el("ul.facts", rows);
}
