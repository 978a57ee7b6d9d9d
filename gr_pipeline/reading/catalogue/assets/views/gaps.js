// What a search could not look at, and what to try when it found nothing.

import { site } from "../data.js";
import { h } from "../dom.js";
import { count, day, departmentName, t, yearSpans } from "../language.js";
import { find } from "../search/find.js";
import { changed } from "./overview.js";
import { note } from "./parts.js";

/** Without this, a reader would take a GR that has no text for one that does not have the words. @param {Query} query */
export function coverage(query) {
  const without = site.total - site.with_text;
  const sentences = [
    without && t("withoutText", { without, n: site.total }),
    site.text_since && query.phrases.length && t("phraseLeftOff", { day: day(site.text_since) }),
  ].filter(Boolean);
  return sentences.length && h("p", { class: "small coverage" }, sentences.join(" "));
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
      ? yearsHeld(filters.department)
      : !found.partial.size && !found.unchecked && h("p", {}, t("noResultsHelp")),
    earlier && h("a", { class: "button", href: changed(parameters, { department: earlier }) },
      t("earlierDepartment", { name: departmentName(earlier) })),
    query.phrases.length && h("a", { class: "button", href: unquoted }, t("withoutQuotes")),
    elsewhere && h("a", { class: "button", href: unfiltered }, t("withoutFilters", { count: count(elsewhere) })));
}

/** @param {string} [code] of a department */
function yearsHeld(code) {
  if (!code) {
    const years = yearSpans(site.years.map(([name]) => Number(name)).filter(Boolean).reverse());
    return years && note(t("yearsHeld", { years }));
  }
  const department = site.departments.find((it) => it.code === code);
  if (!department?.years.length) return null;
  const { listed, count: n } = department;
  return note(
    t("departmentYearsHeld", { years: yearSpans(department.years) }), " ",
    listed === undefined ? t("mayListMore") : listed > n && t("listsMore", { listed, n }));
}
