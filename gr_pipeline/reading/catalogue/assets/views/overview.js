// A search's GRs counted by year and by department. Choosing a count narrows the search.

import { range, site } from "../data.js";
import { address, h, replace, svg } from "../dom.js";
import { departmentName, number, t, year } from "../language.js";
import { departments, summary } from "../search/index.js";

const YEARS_IN_CHART = 30;
const FEWEST_IN_CHART = 8;
const DEPARTMENTS_AT_ONCE = 6;

/** The address of the first page of the same search, with these changes. @param {URLSearchParams} parameters @param {Record<string, string | number | null>} changes */
export function changed(parameters, changes) {
  const next = address({ ...Object.fromEntries(parameters), page: null, rounds: null, ...changes });
  return next === "./" ? "?q=" : next;
}

/** Newest first, and only the years that have any. @param {number[]} ranks @returns {[string, number][]} */
function byYear(ranks) {
  const has = new Uint8Array(site.total);
  for (const rank of ranks) has[rank] = 1;
  /** @type {[string, number][]} */
  const counts = site.years.map(([name, start, end]) => [name, has.subarray(start, end).reduce((sum, it) => sum + it, 0)]);
  return counts.filter(([, count]) => count);
}

/** On a phone it is closed, and fetches the departments only when it is opened. @param {URLSearchParams} parameters @param {Filters} filters @param {number[]} ranks */
export function overview(parameters, filters, ranks) {
  const years = byYear(ranks);
  const chips = years.map(([name, count]) =>
    h("a", { class: "chip", href: changed(parameters, { year: name }), "aria-current": name === filters.year },
      Number(name) ? year(name) : t("undated"), h("span", { class: "figure" }, number(count))));
  const tally = h("div", {}, t("loading"));
  const details = h("details", { class: "overview card", open: matchMedia("(min-width: 52rem)").matches },
    h("summary", {}, h("span", {}, t("narrow")), chart(years)),
    h("h2", {}, t("year")), h("p", { class: "chips years" }, chips), days(parameters, filters),
    h("h2", {}, t("department")), tally);
  details.addEventListener("toggle", () => {
    byDepartment(parameters, ranks).then((links) => replace(tally, links), () => replace(tally, t("failed")));
  });
  return details;
}

/** The counts follow as links, so screen readers can pass over it. @param {[string, number][]} years */
function chart(years) {
  const counts = new Map(years.filter(([name]) => Number(name)).map(([name, count]) => [Number(name), count]));
  if (counts.size < 2) return null;
  const last = Math.max(...counts.keys());
  const first = Math.min(Math.max(Math.min(...counts.keys()), last - YEARS_IN_CHART), last + 1 - FEWEST_IN_CHART);
  const most = Math.max(...counts.values());
  const bars = range(first, last + 1).map((it) => {
    const height = counts.has(it) ? Math.max((100 * (counts.get(it) ?? 0)) / most, 5) : 0;
    return svg("rect", { x: it - first + 0.1, y: 100 - height, width: 0.8, height });
  });
  return h("span", { class: "bars", "aria-hidden": "true" },
    svg("svg", { viewBox: `0 0 ${bars.length} 100`, preserveAspectRatio: "none" }, bars),
    h("span", {}, year(String(first))), h("span", {}, year(String(last))));
}

/** @param {URLSearchParams} parameters @param {Filters} filters */
function days(parameters, filters) {
  const [since, until] = [filters.since, filters.until].map((value) => h("input", { type: "date", value }));
  const go = h("a", { class: "button quiet", href: changed(parameters, {}) }, t("applyDays"));
  const fields = h("div", { class: "days" }, h("label", {}, t("since"), since), h("label", {}, t("until"), until), go);
  fields.addEventListener("input", () => {
    go.href = changed(parameters, { since: since.value, until: until.value, year: null });
  });
  return fields;
}

/** @param {URLSearchParams} parameters @param {number[]} ranks */
async function byDepartment(parameters, ranks) {
  const [places, { departments: codes }] = await Promise.all([departments(), summary()]);
  const counts = new Uint32Array(256);
  for (const rank of ranks) counts[places[rank]]++;
  const found = codes.map((code, place) => ({ code, count: counts[place] })).filter(({ count }) => count);
  found.sort((one, other) => other.count - one.count);
  const lines = found.map(({ code, count }) => h("li", {},
    h("a", { href: changed(parameters, { department: code }) },
      h("span", {}, departmentName(code)), h("span", { class: "figure" }, number(count)))));
  const rest = lines.splice(DEPARTMENTS_AT_ONCE);
  return [
    h("ul", { class: "tally" }, lines),
    rest.length && h("details", {}, h("summary", {}, t("showMore")), h("ul", { class: "tally" }, rest)),
  ];
}
