// Totals, pools, batches and events: everything that one snapshot holds but the chart.

import { jobsLink } from "./address.js";
import { batchRows } from "./batches.js";
import { bar, byId, clock, el, millis, number, pill, show } from "./dom.js";

export function drawOverview(s) {
  show(byId("totals"), totals(s));
  show(byId("notices"), s.notices.map((notice) => el("li.notice", notice.text)));
  show(byId("pools"), s.pools.map(pool));
  const unlisted = s.open_batches - s.batches.filter((b) => b.queued).length;
  show(byId("open-batches"), `${number(s.open_batches)} open${unlisted ? `, of which ${number(unlisted)} are not listed` : ""} · see all`);
  show(byId("batches"), batchRows(s.batches));
  show(byId("events"), s.events.length ? s.events.map(event) : el("li.empty", "Nothing has happened yet."));
}

const backlog = (work) => (work.backlog_at_most ? "≤ " : "") + number(work.backlog);
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);

function totals(s) {
  const total = (label, value, note) => el("div.total", el("h3", label), el("strong", value), el("div.soft", note));
  const { jobs } = s;
  const parked = jobs.queued - jobs.backlog;
  const besides = [parked && `${number(parked)} held or dated later`, s.inbox && `about ${number(s.inbox)} in the inbox`];
  const ends = jobs.eta && new Date(Date.parse(s.at) + 1000 * jobs.eta_seconds).toISOString();
  return [
    total("To do", backlog(jobs), besides.filter(Boolean).join(", ") || `${number(sum(s.pools, "in_flight"))} in flight`),
    total("Time left", jobs.eta || "–", ends ? `ends about ${clock(ends).slice(0, -3)} UTC` : jobs.backlog ? "no telling" : "nothing to do"),
    total("Done", number(jobs.done), [
      jobs.failed ? jobsLink({ state: "failed" }, `${number(jobs.failed)} failed`) : "0 failed",
      jobs.cancelled && `, ${number(jobs.cancelled)} cancelled`,
    ]),
    total("Calls today", number(sum(s.today, "calls")), `${number(sum(s.pools, "refusals_today"))} refused`),
    total("Credits today", number(s.credits_today), s.credits_per_day
      ? el("div.cap", bar(s.credits_per_day, [["success", s.credits_today]]), `of ${number(s.credits_per_day)}`)
      : "no cap set"),
  ];
}

function gauge(label, used, ceiling, binds, learned) {
  const arc = { d: "M18.9 79.1a44 44 0 1 1 62.2 0", pathLength: 100 };
  const percent = ceiling ? Math.min(100, (100 * used) / ceiling) : 0;
  const of = ceiling ? `of ${number(ceiling)}` : "no limit known";
  return el(binds ? "figure.gauge.binds" : "figure.gauge",
    el("svg", { viewBox: "0 -2 100 88", role: "img", "aria-label": `${number(used)} ${of}` },
      el("path.track", arc),
      el("path.fill", arc, { "stroke-dasharray": `${percent} 200`, opacity: percent ? 1 : 0 }),
      el(used < 1e5 ? "text.used" : "text.used.long", { x: 50, y: 51 }, number(used)),
      el("text.of", { x: 50, y: 67 }, ceiling && of)),
    el("figcaption", label, learned && el("small", "learned")));
}

function pool(p) {
  const learned = (ceiling) => p.learned.includes(ceiling);
  const fact = (label, value) => el("div", el("dt", label), el("dd", value));
  return el("article.card.pool", { id: `pool-${p.endpoint}`, "data-idle": !p.backlog && !p.used_this_minute },
    el("div.head", el("h3", p.endpoint), pill(p.activity)),
    el("div.gauges",
      gauge("slots", p.in_flight, p.concurrency, p.bound_by === "slots", learned("concurrency")),
      (p.per_minute || !p.per_day) &&
        gauge("this minute", p.used_this_minute, p.per_minute, p.bound_by === "minute", learned("per_minute")),
      p.per_day && gauge("today", p.used_today, p.per_day, p.bound_by === "day", learned("per_day"))),
    el("p.why", p.why),
    el("dl", fact("To do", backlog(p)), fact("ETA", p.eta || "–"), fact("A call", p.call_ms ? millis(p.call_ms) : "–")));
}

function event(e) {
  const detail = [e.cause || e.reason, e.until && `until ${clock(e.until)}`].filter(Boolean).join(", ");
  return el("li", el("time.soft", clock(e.at)),
    el("span", el("b", `${e.endpoint} ${e.kind.replace("_", " ")} `), el("span.soft", detail)));
}
