// Pieces that several pages use.

import { address, h } from "../dom.js";
import { day, departmentName, languageOf, t } from "../language.js";

export const PAGE_SIZE = 20;
export const HOLDER_NAMES = { "archive.org": "Internet Archive", wayback: "Wayback Machine", hub: "Hugging Face" };
const PLACEHOLDER = /^[\s.-]*(n[./]?a\.?)?$/i;
const RULE = /([-._*=…])\1{3,}/g; // typists part a title from its corrigendum with a line of these

/** The title and the subject, with the one in the reader's language first. @param {Row} row */
export function headings(row, untitled = t("untitled", { code: row.code })) {
  const given = [...new Set([row.title, row.subject ?? ""])].filter((text) => !PLACEHOLDER.test(text));
  const texts = given.map((text) => text.replace(RULE, "$1$1$1"));
  const lead = texts.find((text) => languageOf(text) === document.documentElement.lang) ?? texts[0];
  return [lead ?? untitled, texts.find((text) => text !== lead) ?? ""];
}

/** @param {Row} row @param {(text: string) => Child} marked */
export function listed(row, marked = (text) => text) {
  const [lead, second] = headings(row);
  return h("li", {},
    h("p", { class: "meta" },
      row.gone && badge(row.gone),
      h("time", { datetime: row.date }, day(row.date, "short")),
      h("span", {}, departmentName(row.department))),
    h("a", { class: "title", href: address({ gr: row.code }), lang: languageOf(lead) }, marked(lead)),
    second && h("p", { class: "second", lang: languageOf(second) }, marked(second)),
    row.number && h("p", { class: "number", lang: languageOf(row.number) }, marked(row.number)));
}

/** @param {Child[]} items */
export const list = (items) => h("ol", { class: "list" }, items);

/** @param {Kind} kind */
export const badge = (kind) => h("span", { class: `badge ${kind}` }, t(kind));

/** @param {string} title @param {Child[]} children */
export const section = (title, ...children) => h("section", {}, h("h2", {}, title), children);

/** @param {string} title @param {string} text */
export const intro = (title, text) => h("div", { class: "intro" }, h("h1", {}, title), h("p", {}, text));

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

/** What an `edited` event changed. @param {Change} change */
export function edits(change) {
  return (change.edits ?? []).map(([field, ...values]) => {
    const shown = field === "gr_date" ? day : field === "department" ? departmentName : String;
    const label = field === "gr_date" ? "date" : field === "department" ? "department" : "title";
    const [before, after] = values.map((value) => (value ? shown(value) : "—"));
    return h("dl", { class: "edit" },
      h("dt", {}, `${t(label)} · ${t("before")}`), h("dd", { lang: languageOf(before) }, before),
      h("dt", {}, `${t(label)} · ${t("after")}`), h("dd", { lang: languageOf(after) }, after));
  });
}

/** A table whose first column names the rows. @param {string[]} columns @param {Child[][]} lines */
export function table(columns, lines) {
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, lines.map(([name, ...cells]) =>
      h("tr", {}, h("th", { scope: "row" }, name), cells.map((cell) => h("td", {}, cell))))));
}
