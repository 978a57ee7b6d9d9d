// The results of a search, or of the filters alone. Sentences and suggestions come after the list is drawn.

import { address, h, replace } from "../dom.js";
import { count, day, departmentName, languageOf, t, year } from "../language.js";
import { spelled } from "../search/analyser.js";
import { takeDates } from "../search/dates.js";
import { find, SORTS } from "../search/find.js";
import { rows, texts } from "../search/index.js";
import { readQuery } from "../search/query.js";
import { bestSentence } from "../search/sentences.js";
import { suggestion } from "../search/spelling.js";
import { coverage, gaps } from "./gaps.js";
import { changed, overview } from "./overview.js";
import { list, listed, marker, note, PAGE_SIZE, paged } from "./parts.js";
import { takeAway } from "./take-away.js";

const MOST_ROUNDS = 64;
/** By search and code. Back needs them at once, or the list would be shorter and the place lost. @type {Map<string, string>} */
const sentences = new Map();

/** @param {URLSearchParams} parameters @returns {Promise<Page>} */
export async function results(parameters) {
  const given = (/** @type {string} */ name) => (parameters.get(name) ?? "").trim();
  const query = readQuery(given("q"));
  const filters = {
    department: given("department"), year: given("year"), since: daysOf(given("since"))[0], until: daysOf(given("until"))[1],
  };
  const rounds = Math.min(Math.max(parseInt(given("rounds")) || 1, parseInt(given("page")) || 1, 1), MOST_ROUNDS);
  const options = { sort: SORTS.find((it) => it === given("sort").toLowerCase()), exact: given("exact") === "1" };
  const found = await find(query, filters, { ...options, wanted: rounds * PAGE_SIZE });
  const all = [...found.ranks, ...found.partial.keys()];
  const { from, to, pager } = paged(parameters, all.length);
  const [ranks, marked] = [all.slice(from, to), marker(found.terms)];
  const shown = await rows(ranks);
  const carried = { q: query.words.length ? given("q") : null, exact: given("exact") };
  const items = shown.map((row, place) => item(listed(row, marked, carried), found.partial.get(ranks[place])));
  const whole = Math.max(found.ranks.length - from, 0);

  const heading = headingOf(found);
  const better = h("div", { "aria-live": "polite" });
  const unread = ["since", "until"].filter((name) => given(name) && !daysOf(given(name))[0]);
  const content = h("div", { class: "results" },
    h("div", { class: "top" },
      h("div", { class: "summary" }, h("h1", {}, heading), found.ranks.length > 1 && sorter(parameters, query, found)),
      better,
      chosenDays(parameters, filters),
      unread.map((name) => note(t("notADate", { typed: given(name) }))),
      howItWasRead(parameters, query, found, rounds),
      !found.ranks.length && (await gaps(parameters, query, filters, found))),
    found.ranks.length && overview(parameters, filters, found.ranks),
    h("div", { class: "found" },
      whole && list(items.slice(0, whole)),
      items.length > whole && [h("h2", { class: "partial" }, t("someWords")), list(items.slice(whole))],
      pager,
      query.words.length && coverage(query),
      found.ranks.length && takeAway(found.ranks, filters.department)));
  const title = [given("q"), filters.department && departmentName(filters.department), year(filters.year)];
  return {
    title: title.filter(Boolean).join(" · ") || t("latest"),
    status: heading,
    content: [content],
    whenDrawn() {
      addSentences(items, shown, found.terms, marked);
      suggest(better, parameters, query).catch(console.warn);
    },
  };
}

/** The first and last day of a typed year, month or day. @param {string} typed */
function daysOf(typed) {
  const text = spelled(typed);
  if (/^[0-9]{4}$/.test(text)) return [`${text}-01-01`, `${text}-12-31`];
  const { days } = takeDates(text);
  return [days[0] ?? "", days[days.length - 1] ?? ""];
}

/** @param {Found} found */
function headingOf({ ranks, partial, unchecked }) {
  if (unchecked) return t("soFar", { count: count(ranks.length) });
  if (ranks.length) return count(ranks.length);
  return t(partial.size ? "noneWithAll" : "noResults");
}

/** @param {Element} element @param {string[]} [lacks] */
function item(element, lacks) {
  const words = lacks?.map((word) => [" ", h("s", { lang: languageOf(word) }, word)]);
  if (words) element.append(h("p", { class: "number lacks" }, t("lacks"), words));
  return element;
}

/** @param {URLSearchParams} parameters @param {Query} query @param {Found} found */
function sorter(parameters, query, found) {
  const sorts = SORTS.filter((sort) => sort !== "best" || query.words.length);
  const options = sorts.map((sort) =>
    h("option", { value: changed(parameters, { sort }), selected: sort === found.sort }, t(`${sort}First`)));
  return h("select", { id: "sort", "data-goes": "", "aria-label": t("order") }, options);
}

/** @param {URLSearchParams} parameters @param {Filters} filters */
function chosenDays(parameters, filters) {
  const chips = /** @type {const} */ (["since", "until"]).filter((name) => filters[name]).map((name) => {
    const label = t(`${name}Day`, { day: day(filters[name], "short") });
    const href = changed(parameters, { [name]: null });
    return h("a", { class: "chip", href, "aria-label": t("remove", { label }) }, label, h("span", {}, "×"));
  });
  return chips.length && h("p", { class: "chips" }, chips);
}

/** @param {URLSearchParams} parameters @param {Query} query @param {Found} found @param {number} rounds */
function howItWasRead(parameters, query, found, rounds) {
  const others = [...new Set([...found.also.values()].flat())];
  const words = others.map((word, place) => [place && ", ", h("b", { lang: languageOf(word) }, word)]);
  const further = address({ ...Object.fromEntries(parameters), rounds: 2 * rounds });
  return [
    query.days && note(t("readAsDate", { days: [...new Set(query.days)].map((it) => day(it)).join(" – ") })),
    others.length && h("p", { class: "also" },
      t("alsoSearched"), " ", words, ". ", h("a", { href: changed(parameters, { exact: 1 }) }, t("onlyMyWords"))),
    parameters.get("exact") === "1" && h("p", { class: "also" },
      t("onlyYourWords"), " ", h("a", { href: changed(parameters, { exact: null }) }, t("otherWordsToo"))),
    found.byFigures && note(t("sameFigures")),
    found.unchecked && note(t("phraseUnchecked", { n: found.unchecked }), " ",
      rounds < MOST_ROUNDS && h("a", { href: further }, t("checkMore"))),
  ];
}

/**
 * A text is fetched only when its GR comes near the screen. The list is of use without it, so a failure is let pass.
 * @param {Element[]} items @param {Row[]} shown @param {Set<string>[]} terms @param {(text: string) => Child} marked
 */
function addSentences(items, shown, terms, marked) {
  const search = location.search;
  /** @param {Element} element @param {string} sentence */
  const show = (element, sentence) =>
    sentence && element.append(h("p", { class: "sentence", lang: languageOf(sentence) }, marked(sentence)));
  /** @param {Element} element */
  async function add(element) {
    const row = shown[items.indexOf(element)];
    const sentence = bestSentence(await texts(row), terms);
    sentences.set(`${search} ${row.code}`, sentence);
    show(element, sentence);
  }
  const watcher = new IntersectionObserver((sightings) => {
    for (const { target } of sightings.filter((it) => it.isIntersecting)) {
      watcher.unobserve(target);
      add(target).catch(console.warn);
    }
  }, { rootMargin: "0px 0px 600px" });
  items.forEach((element, place) => {
    const known = sentences.get(`${search} ${shown[place].code}`);
    if (known !== undefined) show(element, known);
    else if (terms.length) watcher.observe(element);
  });
}

/** @param {Element} place @param {URLSearchParams} parameters @param {Query} query */
async function suggest(place, parameters, query) {
  const q = await suggestion(query);
  if (!q) return;
  const link = h("a", { href: changed(parameters, { q }), lang: languageOf(q) }, q);
  replace(place, h("p", { class: "suggestion" }, t("didYouMean"), " ", link));
}
