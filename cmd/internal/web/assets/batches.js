// Batches and their progress.

import { jobsLink, link, pager, query } from "./address.js";
import { bar, card, el, follow, number, pill } from "./dom.js";

export function showBatches({ filters }, signal) {
  follow(`api/batches${query(filters)}`, signal, ({ rows, next }) => card(
    el("h2", filters.q ? `Batches whose name has “${filters.q}”` : "All batches, by name"),
    el("ul.batches", batchRows(rows)),
    pager("from", next, ["First batches", "Next batches"])));
}

export const batchRows = (batches) => (batches.length ? batches.map(batchRow) : el("li.empty", "No jobs yet. Queue some with crawld add."));

function batchRow(b) {
  const { batch } = b;
  const all = b.queued + b.done + b.failed + b.cancelled;
  const counts = [
    `${number(b.done)} of ${number(all)} done`,
    b.failed && jobsLink({ batch, state: "failed" }, `${number(b.failed)} failed`),
    b.cancelled && `${number(b.cancelled)} cancelled`,
    `${number(b.credits_billed)} credits`,
    batch && b.calls && link({ view: "activity", filters: { batch } }, "calls"),
  ];
  return el("li.batch",
    el("span.name", batch ? jobsLink({ batch }, batch) : el("span.soft", "(no batch)")),
    pill(b.state),
    bar(all, [["success", b.done], ["other", b.failed], ["cancelled", b.cancelled]]),
    el("strong", `${Math.floor((100 * (b.done + b.failed)) / (all || 1))}%`),
    el("span.counts.soft", counts.filter(Boolean).flatMap((count, i) => [i > 0 && " · ", count])),
    el("span.eta", b.eta && `${b.eta} left`));
}
