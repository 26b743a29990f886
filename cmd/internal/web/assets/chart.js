// The last hour's calls, a stacked bar for each minute.

import { byId, el, number, show } from "./dom.js";

const minuteMS = 60000;
const margin = { left: 46, right: 4, top: 10, bottom: 22 };

export function drawChart(s, endpoint) {
  const box = byId("chart");
  const minutes = byMinute(s, endpoint);
  const ceiling = s.pools.find((p) => p.endpoint === endpoint)?.per_minute ?? 0;
  const { clientWidth: width, clientHeight: height } = box;
  const step = roundStep(Math.max(4, ceiling, ...minutes.map((m) => m.calls)) / 4);
  const lines = Math.ceil(Math.max(4, ceiling, ...minutes.map((m) => m.calls)) / step);
  const y = (calls) => height - margin.bottom - (calls / (lines * step)) * (height - margin.top - margin.bottom);
  const slot = (width - margin.left - margin.right) / minutes.length;
  const across = (calls) => ({ x1: margin.left, x2: width - margin.right, y1: y(calls), y2: y(calls) });
  const labelEvery = [1, 2, 5, 10, 15, 30].find((n) => n * slot > 56) ?? 30;

  const column = (m, i) => {
    const left = margin.left + i * slot;
    const time = new Date(m.minute * minuteMS).toISOString().slice(11, 16);
    const failed = m.calls - m.success - m.refusals;
    let top = y(0);
    const part = (kind, calls) => {
      const tall = calls && Math.max(2, y(0) - y(calls)); // a single refusal must show
      top -= tall;
      return el(`rect.${kind}`, { x: left + slot * 0.14, width: slot * 0.72, y: top, height: tall });
    };
    return el(i === minutes.length - 1 ? "g.minute.now" : "g.minute",
      el("title", [`${time}: ${number(m.success)} succeeded, ${number(failed)} failed, ${number(m.refusals)} refused`, ...m.bounds].join("\n")),
      el("rect.hover", { x: left, width: slot, y: 0, height: y(0) }),
      part("success", m.success), part("other", failed), part("refused", m.refusals),
      m.minute % labelEvery === 0 && el("text.time", { x: Math.min(left + slot / 2, width - 18), y: height - 5 }, time));
  };

  const calls = minutes.reduce((total, m) => total + m.calls, 0);
  show(box, el("svg", { width, height, role: "img", "aria-label": `${number(calls)} calls in the last hour` },
    Array.from({ length: lines + 1 }, (_, i) => el("g",
      el("line.grid", across(i * step)),
      el("text.count", { x: margin.left - 8, y: y(i * step) + 4 }, (i * step).toLocaleString("en-US", { notation: "compact" })))),
    minutes.map(column),
    ceiling && el("g", el("line.ceiling", across(ceiling)),
      el("text.limit", { x: margin.left + 6, y: y(ceiling) + 14 }, `limit ${number(ceiling)}`)),
    !calls && el("text.time", { x: width / 2, y: height / 2 - 16 }, "No calls in the last hour")));
}

// byMinute runs from the hour's first call to now, and over ten minutes at least.
function byMinute(s, endpoint) {
  const index = (iso) => Math.floor(Date.parse(iso) / minuteMS);
  const last = index(s.at);
  const first = Math.min(last - 9, index(s.minutes[0]?.minute ?? s.at));
  const minutes = Array.from({ length: last - first + 1 }, (_, i) => ({ minute: first + i, calls: 0, success: 0, refusals: 0, bounds: [] }));
  for (const row of s.minutes) {
    const m = minutes[index(row.minute) - first];
    if (!m || (endpoint && row.endpoint !== endpoint)) continue;
    for (const key of ["calls", "success", "refusals"]) m[key] += row[key];
    if (row.bound_by) m.bounds.push(`${row.endpoint} bound by ${row.bound_by}`);
  }
  return minutes;
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((n) => n * power >= least);
}
