// One job: where it stands, what it gave, and its calls.

import { jobLink, jobsLink } from "./address.js";
import { byDetail, callTable } from "./calls.js";
import { card, clock, el, facts, follow, pill } from "./dom.js";

export function showJob({ name }, signal) {
  follow(`api/jobs/${encodeURIComponent(name)}`, signal, ({ job, calls }) => [
    card([el("h2", `Job ${job.id}`), pill(job.state)], standing(job)),
    job.redirects.length > 0 && card(el("h2", "Redirects"), redirects(job)),
    job.fields.length > 0 && card(el("h2", "Extracted fields"), facts(job.fields.map(field))),
    card(el("h2", "Calls"), callTable(calls.reverse(), "Detail", byDetail)),
  ]);
}

const standing = (job) => facts([
  ["URL", el("span.url", job.url)],
  ["Led to", job.final_url && el("span.url", job.final_url)],
  [job.ended_at ? "Cause" : "Waits for", job.reason],
  ["Until", job.until && clock(job.until)],
  ["Status", job.status && String(job.status)],
  ["Ended", job.ended_at && clock(job.ended_at)],
  ["Endpoint", job.endpoint],
  ["Host", job.host && jobsLink({ host: job.host }, job.host)],
  ["Batch", job.batch && jobsLink({ batch: job.batch }, job.batch)],
  ["Same page as", job.same_as && jobLink(job.same_as, `job ${job.same_as}`)],
  ["Found by", job.parent_id && jobLink(job.parent_id, `job ${job.parent_id}`)],
]);

const redirects = (job) => facts([
  ...job.redirects.map((hop) => [String(hop.status || "–"), el("span.url", hop.url)]),
  [String(job.status ?? "–"), el("span.url", job.final_url || job.url)],
]);

const field = ({ name, value, cut }) => [name, el("span.value", value, cut && el("span.soft", "… (the rest is in results.extracted)"))];
