// Schedules, with their runs and changes.

import { jobsLink, link, pager, query } from "./address.js";
import { card, clock, el, empty, facts, follow, number, pill, table } from "./dom.js";

const pageSize = 50;

const state = (s) => pill(s.error ? "broken" : s.enabled ? "enabled" : "disabled");
const source = (s) => (s.repeat_batch ? el("span", "repeats ", jobsLink({ batch: s.repeat_batch }, s.repeat_batch)) : el("span.url", s.url));
const nextRun = (s) => s.enabled && s.next_run_at && clock(s.next_run_at);

export function showSchedules({ filters }, signal) {
  follow(`api/schedules${query(filters)}`, signal, ({ rows, next }) => card(
    el("h2", "Schedules"),
    rows.length ? scheduleTable(rows) : empty("There are no schedules. Insert one into the table schedules."),
    pager("from", next, ["First schedules", "Next schedules"])));
}

const scheduleTable = (rows) => table(rows, [
  ["name.title", "Name", (s) => link({ view: "schedules", name: s.name }, s.name)],
  ["outcome", "State", state],
  ["what", "Fetches", (s) => [source(s), s.error && el("small", s.error)]],
  ["status", "Latest", (s) => s.last_state && pill(s.last_state)],
  ["cron", "When", (s) => s.cron],
  ["figure.named", "Last run", (s) => s.last_run_at && clock(s.last_run_at)],
  ["figure.named", "Next run", nextRun],
]);

export function showSchedule({ name, filters }, signal) {
  follow(`api/schedule${query({ name, before: filters.before })}`, signal, ({ schedule: s, runs, changes }) => [
    card([el("h2", s.name), state(s)], facts([["Fetches", source(s)], ["When", s.cron], ["Next run", nextRun(s)], ["Error", s.error]])),
    card(el("h2", "Latest runs"), runs.length ? runTable(runs) : empty("It has not run yet.")),
    card(el("h2", "Latest changes"), changes.length ? changeTable(changes) : empty("No changes to show."),
      pager("before", changes[pageSize - 1]?.seq, ["Newest changes", "Older changes"])),
  ]);
}

const runTable = (runs) => table(runs, [
  ["time", "Started", (r) => clock(r.started_at)],
  ["outcome", "State", (r) => pill(r.state)],
  ["what", "Batch", (r) => [r.batch && el("span", jobsLink({ batch: r.batch }, r.batch)), r.reason && el("small", r.reason)]],
  ...["New", "Changed", "Moved", "Gone"].map((kind) => ["figure.named", kind, (r) => r.state !== "skipped" && number(r[kind.toLowerCase()])]),
]);

const changeTable = (changes) => table(changes, [
  ["time", "Run", (c) => clock(c.started_at)],
  ["outcome", "Kind", (c) => pill(c.kind)],
  ["what", "Page", (c) => [el("span.url", c.url), c.key && el("small", `record ${c.key}`), difference(c)]],
]);

function difference({ field, old, new: now }) {
  const both = field || (old !== null && now !== null);
  const values = both ? [el("del", old ?? "null"), " → ", el("ins", now ?? "null")] : [old ?? now];
  return values[0] && el("span.value", field && el("b", `${field}: `), values);
}
