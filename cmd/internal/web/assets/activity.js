// The log of calls.

import { pager, query } from "./address.js";
import { byURL, callTable } from "./calls.js";
import { byId, empty, getJSON, repeat, show } from "./dom.js";

const pageSize = 50;

// Rows hold still wherever one may be about to be chosen. A finger gives no warning, so on a touch screen they always do.
function mustHoldStill() {
  const log = byId("calls");
  return matchMedia("(pointer: coarse)").matches || log.getBoundingClientRect().top < 0 ||
    log.querySelector("tr:hover, :focus-visible") || !getSelection().isCollapsed;
}

export function showActivity({ filters }, signal) {
  const button = byId("newer");
  let shown, unshown = [], newest = 0;

  function label() {
    const count = unshown.length < pageSize ? unshown.length : `${pageSize}+`;
    button.disabled = !unshown.length;
    show(button, unshown.length ? `Show ${count} new` : "Up to date");
  }

  function draw() {
    shown = [...unshown, ...(shown ?? [])].slice(0, pageSize);
    unshown = [];
    show(byId("calls"), callTable(shown, "URL", byURL), pager("before", shown[pageSize - 1]?.id, ["Newest calls", "Older calls"]));
    label();
  }

  async function poll() {
    try {
      const page = await getJSON(`api/activity${query({ ...filters, after: newest })}`, signal);
      newest = page.newest;
      unshown = [...page.calls, ...unshown].slice(0, pageSize);
    } catch (error) {
      if (!signal.aborted && !shown) show(byId("calls"), empty(error.message));
      return;
    }
    if (!shown || !mustHoldStill()) draw();
    else label();
  }

  button.hidden = Boolean(filters.before);
  button.addEventListener("click", draw, { signal });
  show(byId("calls"), empty("Looking…"));
  label();
  repeat(poll, 2000, signal);
}
