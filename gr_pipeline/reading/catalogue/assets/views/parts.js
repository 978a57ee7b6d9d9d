// Pieces that several pages use.

import { address, h } from "../dom.js";
import { day, departmentName, departmentOf, languageOf, t } from "../language.js";
import { piecesOf } from "../search/analyser.js";
import { wordsMatched } from "../search/sentences.js";

export const PAGE_SIZE = 20;
/** @type {Record<string, "title" | "date" | "department">} */
export const FIELDS = { title: "title", gr_date: "date", department: "department" };
const PLACEHOLDER = /^[\s.-]*(n[./]?a\.?)?$/i;
const RULE = /([-._*=…])\1{3,}/g; // typists part a title from its corrigendum with a line of these

/** The title and the subject, with the one in the reader's language first. @param {Row} row */
export function headings(row, untitled = t("untitled", { code: row.code })) {
  const given = [...new Set([row.title, row.subject ?? ""])].filter((text) => !PLACEHOLDER.test(text));
  const texts = given.map((text) => text.replace(RULE, "$1$1$1"));
  const lead = texts.find((text) => languageOf(text) === document.documentElement.lang && !text.includes("\ufffd")) ?? texts[0];
  return [lead ?? untitled, texts.find((text) => text !== lead) ?? ""];
}

/** Marks whole words, since cutting one would break its conjuncts. @param {Set<string>[]} terms @returns {(text: string) => Child} */
export function marker(terms) {
  if (!terms.length) return (text) => text;
  /** @type {Map<string, boolean>} */
  const known = new Map(); // a long text has the same words many times
  /** @param {string} part */
  function marked(part) {
    if (!known.has(part)) known.set(part, wordsMatched(part, terms).length > 0);
    return known.get(part) ? h("mark", {}, part) : part;
  }
  return (text) => piecesOf(text).map((piece, place) => [place && " ", piece.split(/([/,()"“”]+)/).map(marked)]);
}

/**
 * A GR in a list. `carried` goes into its link, so that its page can mark the searched words.
 * @param {Row} row @param {Record<string, string | null>} carried
 */
export function listed(row, marked = marker([]), carried = {}) {
  const [lead, second] = headings(row);
  return h("li", {},
    h("p", { class: "meta" },
      row.gone && badge(row.gone),
      h("time", { datetime: row.date }, day(row.date, "short")),
      h("span", {}, departmentOf(row))),
    h("a", { class: "title", href: address({ gr: row.code, ...carried }), lang: languageOf(lead) }, marked(lead)),
    second && h("p", { class: "second", lang: languageOf(second) }, marked(second)),
    row.number && h("p", { class: "number", lang: languageOf(row.number) }, marked(row.number)));
}

/** @param {Child[]} items */
export const list = (items) => h("ol", { class: "list" }, items);

/** @param {Child[]} children */
export const note = (...children) => h("p", { class: "note" }, children);

/** @param {Kind | "corrigendum" | "byOcr"} kind */
export const badge = (kind) => h("span", { class: `badge ${kind}` }, t(kind));

/** @param {string} title @param {Child[]} children */
export const section = (title, ...children) => h("section", {}, h("h2", {}, title), children);

/** @param {string} title @param {string} text */
export const intro = (title, text) => h("div", { class: "intro" }, h("h1", {}, title), h("p", {}, text));

/** Names with their values. One without a value is left out. @param {[string, Child][]} lines */
export function pairs(lines) {
  return h("dl", { class: "pairs" }, lines.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/** An element, and a button that copies its text. @param {HTMLElement} element @param {string} label */
export function copyable(element, label) {
  const outcome = h("span", { class: "small", role: "status" });
  const button = h("button", { class: "button quiet", type: "button" }, label);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(element.textContent ?? "");
      outcome.textContent = t("copied");
    } catch {
      getSelection()?.selectAllChildren(element);
      outcome.textContent = t("copyByHand");
    }
  });
  return [element, h("p", { class: "actions" }, button, outcome)];
}

/** @param {string} name @param {string} text @param {string} [label] for screen readers */
export function feedLink(name, text, label) {
  return h("a", { class: "chip", href: address({ view: "feed", name }), "aria-label": label }, text);
}

/** @param {string} title @param {string} [help] @returns {Page} */
export function deadEnd(title, help) {
  const home = h("a", { class: "button", href: "./" }, t("home"));
  return { title, content: [h("div", { class: "state" }, h("h1", {}, title), help && h("p", {}, help), home)] };
}

/** The part of a list that the address asks for, and links to the rest. @param {URLSearchParams} parameters @param {number} total */
export function paged(parameters, total) {
  const pages = Math.ceil(total / PAGE_SIZE);
  const page = Math.max(Math.min(parseInt(parameters.get("page") ?? "") || 1, pages), 1);
  /** @param {number} to @param {"previous" | "next"} label */
  const step = (to, label) => {
    const href = address({ ...Object.fromEntries(parameters), page: to });
    return to >= 1 && to <= pages ? h("a", { class: "button quiet", href }, t(label)) : h("span");
  };
  const pager = pages > 1 && h("nav", { class: "pager", "aria-label": t("pages") },
    step(page - 1, "previous"), h("span", {}, t("pageOf", { page, pages })), step(page + 1, "next"));
  return { from: (page - 1) * PAGE_SIZE, to: Math.min(page * PAGE_SIZE, total), pager };
}

/** A title, date or department that the portal showed. @param {string} field @param {string | null} value */
export function fieldValue(field, value) {
  if (!value) return "—";
  if (field === "gr_date") return day(value);
  return field === "department" ? departmentName(value) : value;
}

/** What an `edited` event changed. @param {Change} change */
export function edits(change) {
  return (change.edits ?? []).map(([field, ...values]) => {
    const [before, after] = values.map((value) => fieldValue(field, value));
    return h("dl", { class: "edit" },
      h("dt", {}, `${t(FIELDS[field])} · ${t("before")}`), h("dd", { lang: languageOf(before) }, before),
      h("dt", {}, `${t(FIELDS[field])} · ${t("after")}`), h("dd", { lang: languageOf(after) }, after));
  });
}

/** A table whose first column names the rows. @param {string[]} columns @param {Child[][]} lines */
export function table(columns, lines) {
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, lines.map(([name, ...cells]) =>
      h("tr", {}, h("th", { scope: "row" }, name), cells.map((cell) => h("td", {}, cell))))));
}
