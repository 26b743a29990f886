// A table of calls.

import { jobLink } from "./address.js";
import { clock, el, empty, millis, number, pill, size, table } from "./dom.js";

export function byURL(call) {
  const url = call.url || "(deleted job)";
  return [el("span.url", call.job_id ? jobLink(call.job_id, url) : url), call.cause && el("small", call.cause)];
}

export const byDetail = (call) => [call.cause && el("span", call.cause), call.request_id && el("small", `request ${call.request_id}`)];

export function callTable(calls, heading, describe) {
  if (!calls.length) return empty("No calls to show.");
  return table(calls, [
    ["time", "Started", (c) => clock(c.started_at)],
    ["endpoint", "Endpoint", (c) => c.endpoint],
    ["outcome", "Outcome", (c) => pill(c.outcome)],
    ["status", "Status", (c) => String(c.status ?? "–")],
    ["what", heading, describe],
    ["figure", "Took", (c) => (c.duration_ms === null ? "–" : millis(c.duration_ms))],
    ["figure", "Size", (c) => size(c.bytes)],
    ["figure.named", "Credits", (c) => number(c.credits_billed)],
  ]);
}
