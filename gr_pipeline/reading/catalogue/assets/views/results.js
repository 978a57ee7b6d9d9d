// The results of a search, or of the filters alone.

import { rows, site } from "../data.js";
import { address, h } from "../dom.js";
import { count, departmentName, languageOf, t, year } from "../language.js";
import { hasPhrase, withPhrases } from "../phrases.js";
import { isNumber, matcher, search, withFigures } from "../search.js";
import { otherSpelling, RARE, suggest } from "../spelling.js";
import { list, listed, paged } from "./parts.js";

const MOSTLY_READ = 0.9;

/** @param {URLSearchParams} parameters @returns {Promise<Page>} */
export async function results(parameters) {
  const [q, department, when] = ["q", "department", "year"].map((name) => parameters.get(name) ?? "");
  const rounds = Math.max(parseInt(parameters.get("rounds") ?? "") || 1, 1);
  const withWords = await search(q, department, when);
  const alike = withWords.length ? [] : await search(q, department, when, withFigures);
  const { ranks, unread } = alike.length ? { ranks: alike, unread: 0 } : await withPhrases(q, withWords, rounds);
  const title = [q.trim(), department && departmentName(department), year(when)].filter(Boolean).join(" · ");
  if (!ranks.length && !unread) {
    const content = withWords.length ? noPhrase(q, department, when) : await nothing(q, department, when);
    return { title, status: t("noResults"), content: [content] };
  }

  const { from, to, pager } = paged(parameters, ranks.length);
  const found = await rows(ranks.slice(from, to));
  const hasFeed = site.departments.some(({ code }) => code === department);
  const feedName = t("feedOf", { name: departmentName(department) });
  const total = unread ? t("soFar", { count: count(ranks.length) }) : count(ranks.length);
  const summary = h("div", { class: "summary" },
    h("h1", {}, total),
    h("span", {}, t("newestFirst")),
    hasFeed && h("a", { href: `feeds/${department}.xml`, "aria-label": feedName }, t("feed")));
  const marked = marker(matcher(q));
  const better = ranks.length <= RARE && !department && !when && (await suggest(q));
  const respelt = !better && (await otherSpelling(q, department, when));
  const further = address({ ...Object.fromEntries(parameters), rounds: 2 * rounds });
  const content = h("div", { class: "narrow" },
    better && didYouMean({ q: better }),
    respelt && didYouMean({ q: respelt, department, year: when }, "alsoSpelt"),
    summary,
    alike.length && note(t("sameFigures")),
    unread && note(t("phraseUnchecked", { checked: withWords.length - unread, n: withWords.length }), " ",
      h("a", { href: further }, t("checkOlder"))),
    coverage(q),
    list(found.map((row) => listed(row, marked))),
    pager);
  return { title: title || t("latest"), status: total, content: [content] };
}

/** @param {Child[]} children */
const note = (...children) => h("p", { class: "note" }, children);

/** Without this, a reader would take a GR whose PDF has not been read for one that does not exist. @param {string} q */
function coverage(q) {
  const needsPdf = languageOf(q) !== "en" || isNumber(q);
  const isPartial = site.with_subject < MOSTLY_READ * site.total;
  return needsPdf && isPartial && note(t("fewRead", { read: site.with_subject, n: site.total }));
}

/** @param {Record<string, string>} better @param {"didYouMean" | "alsoSpelt"} label */
function didYouMean(better, label = "didYouMean") {
  const link = h("a", { href: address(better), lang: languageOf(better.q) }, better.q);
  return h("p", { class: "suggestion" }, t(label), " ", link);
}

/** Marks whole words, since cutting one would break its conjuncts. @param {(text: string) => boolean} matches */
function marker(matches) {
  return (/** @type {string} */ text) =>
    text.split(/([\s/,()]+)/).map((piece) => (matches(piece) ? h("mark", {}, piece) : piece));
}

/** @param {string} q @param {string} department @param {string} when */
function noPhrase(q, department, when) {
  const href = address({ q: q.replace(/["“”]/g, " ").trim(), department, year: when });
  return h("div", { class: "state" },
    h("h1", {}, t("noResults")), h("p", {}, t("noPhrase")), h("a", { class: "button", href }, t("withoutQuotes")));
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
    coverage(q),
    elsewhere && h("a", { class: "button", href: `?${new URLSearchParams({ q })}` },
      hasPhrase(q) ? t("withoutFiltersUncounted") : t("withoutFilters", { count: count(elsewhere) })));
}
