// What a search could not look at, and what to try when it found nothing.

import { range, site } from "../data.js";
import { h } from "../dom.js";
import { count, departmentName, t, year } from "../language.js";
import { find } from "../search/find.js";
import { ranksOf } from "../search/index.js";
import { byYear, changed } from "./overview.js";
import { note } from "./parts.js";

/** Without this, a reader would take a GR that has no text for one that does not have the words. */
export function coverage() {
  const without = site.total - site.with_text;
  return without && h("p", { class: "small coverage" }, t("withoutText", { without, n: site.total }));
}

/** @param {URLSearchParams} parameters @param {Query} query @param {Filters} filters @param {Found} found */
export async function gaps(parameters, query, filters, found) {
  const hasDates = filters.year || filters.since || filters.until || query.days || query.words.some((it) => it.isYear);
  const isFiltered = Object.values(filters).some(Boolean) && query.text && !query.phrases.length;
  const elsewhere = isFiltered ? (await find(query, {}, { sort: "newest", exact: parameters.get("exact") === "1" })).ranks.length : 0;
  const unfiltered = changed(parameters, { department: null, year: null, since: null, until: null });
  const unquoted = changed(parameters, { q: (parameters.get("q") ?? "").replace(/["“”]/g, " ").trim() });
  const earlier = new Map(Object.entries(site.predecessors)).get(filters.department ?? "");
  return h("div", { class: "state" },
    hasDates && (filters.department || query.words.every((it) => it.isYear))
      ? await yearsHeld(filters.department)
      : !found.partial.size && h("p", {}, t("noResultsHelp")),
    earlier && h("a", { class: "button", href: changed(parameters, { department: earlier }) },
      t("earlierDepartment", { name: departmentName(earlier) })),
    query.phrases.length && h("a", { class: "button", href: unquoted }, t("withoutQuotes")),
    elsewhere && h("a", { class: "button", href: unfiltered }, t("withoutFilters", { count: count(elsewhere) })));
}

/** @param {string} [code] of a department */
async function yearsHeld(code) {
  const ranks = code ? await ranksOf(`@${code}`) : range(0, site.total);
  const years = spans(byYear(ranks).map(([name]) => Number(name)).filter(Boolean).reverse());
  if (!years) return null;
  if (!code) return note(t("yearsHeld", { years }));
  const listed = site.departments.find((it) => it.code === code)?.listed;
  return note(
    t("departmentYearsHeld", { years }), " ",
    listed === undefined ? t("mayListMore") : listed > ranks.length && t("listsMore", { listed, n: ranks.length }));
}

/** Such as "1998, 2016–2026". @param {number[]} years oldest first */
function spans(years) {
  const lasts = years.filter((it) => !years.includes(it + 1));
  const firsts = years.filter((it) => !years.includes(it - 1));
  return firsts.map((first, place) => [...new Set([first, lasts[place]])].map((it) => year(String(it))).join("–")).join(", ");
}
