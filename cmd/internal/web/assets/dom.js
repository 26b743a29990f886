// Building and updating elements. Strings only ever become text nodes.

const svgTags = new Set(["svg", "g", "path", "rect", "line", "text", "title"]);

export const byId = (id) => document.getElementById(id);

// el("p.soft", {title: "x"}, "text", child) makes an element. Empty children are left out.
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const child of children.flat().filter(Boolean)) {
    if (child.constructor !== Object) node.append(child);
    else for (const [name, value] of Object.entries(child)) node.setAttribute(name, value);
  }
  return node;
}

// show makes parent hold children, changing only what differs, so that focus and
// selected text survive a refresh and gauges glide.
export function show(parent, ...children) {
  const wanted = children.flat().filter(Boolean).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((next, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(next);
    else if (old.isEqualNode(next)) return;
    else if (old.nodeName !== next.nodeName || next instanceof Text) old.replaceWith(next);
    else {
      for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of next.attributes) old.setAttribute(name, value);
      show(old, [...next.childNodes]);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

export async function getJSON(path, signal) {
  // fetch refuses an address that holds a password, as the page's own may.
  const response = await fetch(new URL(path, location.origin + location.pathname), { signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// repeat runs step now, and again a while after each run, as long as the tab is in view and signal has not aborted.
export async function repeat(step, ms, signal) {
  if (signal?.aborted) return;
  await step();
  const again = () => (document.hidden ? setTimeout(again, 250) : repeat(step, ms, signal));
  setTimeout(again, ms);
}

// follow keeps the page showing what draw makes of the JSON at path.
export function follow(path, signal, draw) {
  repeat(async () => {
    const drawn = await getJSON(path, signal).then(draw, (error) => empty(error.message));
    if (!signal.aborted) show(byId("page"), drawn);
  }, 2000, signal);
}

export const empty = (text) => el("p.empty", text);
export const card = (head, ...body) => el("section.card", el("div.head", head), ...body);

// facts lists the [name, value] pairs that have a value.
export const facts = (pairs) => el("ul.facts", pairs.filter(([, value]) => value).map(([name, value]) => el("li", el("span.soft", name), el("span", value))));

// table takes each column as [class, heading, cell]. On a narrow screen a row becomes a few lines.
export const table = (rows, columns) => el("table",
  el("thead", el("tr", columns.map(([kind, heading]) => el(`th.${kind}`, heading)))),
  el("tbody", rows.map((row) => el("tr", columns.map(([kind, heading, cell]) => el(`td.${kind}`, { "data-name": heading }, cell(row)))))));

export const number = (n) => n.toLocaleString("en-US");
export const millis = (ms) => (ms < 1000 ? `${ms}ms` : `${(ms / 1000).toFixed(1)}s`);
export const size = (n) => (n < 1e3 ? `${n} B` : n < 1e6 ? `${(n / 1e3).toFixed(1)} kB` : `${(n / 1e6).toFixed(1)} MB`);

// clock gives a time in UTC, with its date unless that is today.
export function clock(iso) {
  const today = new Date().toISOString().slice(0, 10);
  return iso.slice(iso.startsWith(today) ? 11 : 0, 19).replace("T", " ");
}

const tones = {
  running: "good", done: "good", success: "good", enabled: "good", complete: "good", new: "good",
  "partly stopped": "warn", incomplete: "warn", skipped: "warn", changed: "warn", moved: "warn",
  paused: "warn", waiting: "warn", blocked: "warn", interrupted: "warn", application_error: "warn", application_fail: "warn",
  "not running": "bad", "no answer": "bad", unhealthy: "bad", broken: "bad", gone: "bad",
  stopped: "bad", failed: "bad", rate_limit: "bad", client_error: "bad", service_error: "bad", service_fail: "bad",
};

export const toneOf = (word) => tones[word] ?? "plain";
export const pill = (word) => el(`span.pill.${toneOf(word)}`, word);

// bar draws [class, amount] parts side by side, out of whole.
export function bar(whole, parts) {
  let x = 0;
  return el("svg.bar", { viewBox: "0 0 100 1", preserveAspectRatio: "none", "aria-hidden": true }, parts.map(([kind, amount]) => {
    const width = (100 * amount) / (whole || 1);
    x += width;
    return el(`rect.${kind}`, { x: x - width, width, height: 1 });
  }));
}
