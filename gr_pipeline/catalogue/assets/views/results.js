// The results of a search, or of the filters alone.

import { rows, site } from "../data.js";
import { address, h } from "../dom.js";
import { count, departmentName, languageOf, t, year } from "../language.js";
import { matcher, search } from "../search.js";
import { RARE, suggest } from "../spelling.js";
import { list, listed, paged } from "./parts.js";

/** @param {URLSearchParams} parameters @returns {Promise<Page>} */
export async function results(parameters) {
  const [q, department, when] = ["q", "department", "year"].map((name) => parameters.get(name) ?? "");
  const ranks = await search(q, department, when);
  const title = [q.trim(), department && departmentName(department), year(when)].filter(Boolean).join(" · ");
  if (!ranks.length) return { title, status: t("noResults"), content: [await nothing(q, department, when)] };

  const { from, to, pager } = paged(parameters, ranks.length);
  const found = await rows(ranks.slice(from, to));
  const hasFeed = site.departments.some(({ code }) => code === department);
  const feedName = t("feedOf", { name: departmentName(department) });
  const summary = h("div", { class: "summary" },
    h("h1", {}, count(ranks.length)),
    h("span", {}, t("newestFirst")),
    hasFeed && h("a", { href: `feeds/${department}.xml`, "aria-label": feedName }, t("feed")));
  const marked = marker(matcher(q));
  const better = ranks.length <= RARE && !department && !when && (await suggest(q));
  const content = h("div", { class: "narrow" },
    better && didYouMean({ q: better }), summary, list(found.map((row) => listed(row, marked))), pager);
  return { title: title || t("latest"), status: count(ranks.length), content: [content] };
}

/** @param {Record<string, string>} better */
function didYouMean(better) {
  const link = h("a", { href: address(better), lang: languageOf(better.q) }, better.q);
  return h("p", { class: "suggestion" }, t("didYouMean"), " ", link);
}

/** Marks whole words, since cutting one would break its conjuncts. @param {(text: string) => boolean} matches */
function marker(matches) {
  return (/** @type {string} */ text) =>
    text.split(/([\s/,()]+)/).map((piece) => (matches(piece) ? h("mark", {}, piece) : piece));
}

/** @param {string} q @param {string} department @param {string} when */
async function nothing(q, department, when) {
  const elsewhere = department || when ? (await search(q)).length : 0;
  const better = elsewhere ? "" : await suggest(q);
  const helpsHere = better && (await search(better, department, when)).length;
  return h("div", { class: "state" },
    h("h1", {}, t("noResults")),
    better && didYouMean(helpsHere ? { q: better, department, year: when } : { q: better }),
    h("p", {}, t("noResultsHelp")),
    elsewhere && h("a", { class: "button", href: `?${new URLSearchParams({ q })}` },
      t("withoutFilters", { count: count(elsewhere) })));
}
