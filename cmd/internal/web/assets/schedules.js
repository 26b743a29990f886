// Schedules.

import { jobsLink, link, pager, query } from "./address.js";
import { card, clock, el, empty, facts, follow, pill, table } from "./dom.js";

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
  ["cron", "When", (s) => s.cron],
  ["figure.named", "Last run", (s) => s.last_run_at && clock(s.last_run_at)],
  ["figure.named", "Next run", nextRun],
]);

export function showSchedule({ name }, signal) {
  follow(`api/schedule${query({ name })}`, signal, ({ schedule: s }) => [
    card([el("h2", s.name), state(s)], facts([
      ["Fetches", source(s)], ["When", s.cron], ["Next run", nextRun(s)], ["Error", s.error],
      ["Last run", s.last_batch && jobsLink({ batch: s.last_batch }, s.last_batch)],
    ])),
  ]);
}
