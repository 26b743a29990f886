// The address holds all that decides what the page shows: #/VIEW/NAME?FILTERS.

import { el } from "./dom.js";

export function address() {
  const [path, query] = location.hash.replace(/^#job-/, "#/jobs/").split(/\?(.*)/s);
  const [, view, name] = path.split("/");
  return { view: view || "overview", name: decoded(name ?? ""), filters: Object.fromEntries(new URLSearchParams(query)) };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// query leaves out the filters that are empty.
export function query(filters) {
  const text = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  return text && `?${text}`;
}

export function href({ view, name, filters = {} }) {
  return `#/${view === "overview" ? "" : view}${name ? `/${encodeURIComponent(name)}` : ""}${query(filters)}`;
}

export const link = (to, ...children) => el("a", { href: href(to) }, ...children);
export const jobLink = (id, text) => link({ view: "jobs", name: id }, text);
export const jobsLink = (filters, text) => link({ view: "jobs", filters }, text);

// refined is the present address with some filters changed.
export function refined(changes) {
  const here = address();
  return { ...here, filters: { ...here.filters, ...changes } };
}

// pager links to the first page and the next of a list that goes on from the filter key.
export function pager(key, next, [firstText, nextText]) {
  const links = [address().filters[key] && link(refined({ [key]: "" }), firstText), next && link(refined({ [key]: next }), nextText)];
  return links.some(Boolean) && el("p.pager", links);
}

// bind keeps a form and the address in step. target gives the address for the form's values.
export function bind(form, target = (values) => refined({ ...values, before: "" })) {
  const apply = () => (location.hash = href(target(Object.fromEntries(new FormData(form)))));
  const fill = () => [...form.elements].forEach((field) => (field.value = address().filters[field.name] ?? ""));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", apply);
  form.addEventListener("keydown", ({ key }) => key === "Enter" && apply());
  // The button that clears a box causes no change event.
  form.addEventListener("input", ({ target: field }) => !field.value && address().filters[field.name] && apply());
  addEventListener("hashchange", fill);
  fill();
}
