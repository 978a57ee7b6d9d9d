// A GR's text, page by page, with the searched words marked and its citations linked.

import { site } from "../data.js";
import { address, h, replace } from "../dom.js";
import { day, languageOf, t } from "../language.js";
import { isLeftOff, pagesOf } from "../search/index.js";
import { marker, note, section } from "./parts.js";

const FULL_LINE = 55; // letters. A shorter line ended because its paragraph did
const LONGEST_LINK = 200; // letters. A last citation may have run on into the preamble
const ENDS_PARAGRAPH = /(?:[^\s.\d०-९]{4}\.|आहे\.|[।:]\s*-?)$/;
const STARTS_ITEM = /^\(?(?:[\d०-९]{1,2}|[a-z]|[अ-ह])(?:\)|\.(?![\d०-९]))/;
const RULE = /^[-_=|\s]*$/;

/** @typedef {(text: string) => Child} Marked */
/** @typedef {{ text: string, code: string }} Citation */

/** @param {Row} row @param {Details} details @param {Citation[]} citations @param {Set<string>[]} terms */
export async function textSection(row, details, citations, terms) {
  const body = h("div");
  async function fill() {
    try {
      const text = await pagesOf(row);
      replace(body, text ? reader(text, citations, marker(terms)) : absence(row, details));
    } catch (error) {
      console.warn(error); // the rest of the page is of use without the text
      const retry = h("button", { class: "button quiet", type: "button" }, t("retry"));
      retry.addEventListener("click", fill);
      replace(body, note(t("textFailed")), retry);
    }
  }
  await fill();
  return section(t("text"), body);
}

/** @param {Row} row @param {Details} details */
function absence(row, details) {
  if (row.withheld) return note(t("textWithheld"));
  if (isLeftOff(row)) return note(t("textLeftOff", { day: day(site.text_since) }));
  return note(t(details.has_text ? "textElsewhere" : "noText"));
}

/** @param {GrText} text @param {Citation[]} citations @param {Marked} marked */
function reader(text, citations, marked) {
  const original = h("div", { class: "sheets" }, sheets(text.pages, text.read, citations, marked));
  const hasEnglish = text.english.some(Boolean);
  const warning = note(t("translated"), text.credit && ` (${text.credit})`);
  const english = h("div", { class: "sheets" }, warning, sheets(text.english, [], [], marked));
  const shown = h("div");
  const choices = [original, english].map((its) => {
    const button = h("button", { class: "chip", type: "button" }, t(its === english ? "inEnglish" : "inOriginal"));
    button.addEventListener("click", () => choose(its === english));
    return button;
  });
  const next = h("button", { class: "chip next", type: "button" });
  let visited = 0;

  /** @param {boolean} isEnglish */
  function show(isEnglish) {
    replace(shown, isEnglish ? english : original);
    choices.forEach((button, place) => button.setAttribute("aria-pressed", String(isEnglish === (place === 1))));
    const matches = shown.querySelectorAll("mark").length;
    next.textContent = t("matches", { n: matches });
    next.hidden = !matches;
    visited = 0;
  }

  /** Keeps the reader on the same page of the GR. @param {boolean} isEnglish */
  function choose(isEnglish) {
    const pages = [...shown.querySelectorAll(".sheet")];
    const current = pages.find((page) => page.getBoundingClientRect().bottom > innerHeight / 3);
    const hasScrolled = shown.getBoundingClientRect().top < 0;
    const parameters = Object.fromEntries(new URLSearchParams(location.search));
    history.replaceState(history.state, "", address({ ...parameters, text: isEnglish ? "en" : "original" }));
    show(isEnglish);
    if (hasScrolled) shown.querySelector(`[data-page="${current?.getAttribute("data-page")}"]`)?.scrollIntoView();
  }

  next.addEventListener("click", () => {
    const marks = [...shown.querySelectorAll("mark")];
    const place = visited++ % marks.length;
    marks.forEach((mark, at) => mark.classList.toggle("current", at === place));
    marks[place].scrollIntoView({ block: "center" });
    next.textContent = t("matchOf", { place: place + 1, n: marks.length });
  });
  const asked = new URLSearchParams(location.search).get("text");
  const isOnlyInEnglish = !original.querySelector("mark") && Boolean(english.querySelector("mark"));
  show(hasEnglish && (asked ? asked === "en" : isOnlyInEnglish));
  return [howItWasMade(text), h("div", { class: "tools" }, hasEnglish && choices, next), shown];
}

/** @param {string} how a page was read */
const isByOcr = (how) => ["ocr", "imported"].includes(how);

/** @param {GrText} text */
function howItWasMade({ read, credit, licence, pages }) {
  const source = [credit, licence].filter(Boolean).join(", ");
  const sentences = [
    read.some((how) => ["glyphs", "layer"].includes(how)) && t("madeFromPdf"),
    read.some(isByOcr) && t("madeByOcr"),
    read.includes("imported") && source && t("madeElsewhere", { source }),
    pages.some((page) => page.includes("[…]")) && t("numbersHidden"),
  ];
  return h("p", { class: "small made" }, h("strong", {}, t("pdfPrevails")), sentences.map((it) => it && ` ${it}`));
}

/**
 * Pages in a row that have no text share one line.
 * @param {string[]} pages @param {string[]} read @param {Citation[]} citations @param {Marked} marked
 */
function sheets(pages, read, citations, marked) {
  const hasText = pages.map((page) => Boolean(page.trim()));
  return pages.map((page, place) => {
    const number = place + 1;
    if (hasText[place]) {
      return h("div", { class: "sheet card", "data-page": number },
        h("h3", {}, t("pageOf", { page: number, pages: pages.length }), isByOcr(read[place]) && h("span", { class: "badge" }, "OCR")),
        h("div", { lang: read.length ? languageOf(page) : "en" }, linked(page, citations, marked)));
    }
    if (place > 0 && !hasText[place - 1]) return null;
    const last = [...hasText, true].indexOf(true, place);
    return h("p", { class: "sheet small", "data-page": number },
      t(last > number ? "pagesWithoutText" : "pageWithoutText", { page: number, last }));
  });
}

/** The lines that hold a citation become a link. @param {string} text @param {Citation[]} citations @param {Marked} marked @returns {Child} */
function linked(text, citations, marked) {
  for (const citation of citations) {
    const letters = [...citation.text.replace(/\s/g, "")].slice(0, LONGEST_LINK).map((it) => it.replace(/[$()*+.?[\\\]^{|}]/, "\\$&"));
    const found = new RegExp(letters.join("\\s*")).exec(text);
    if (!found?.[0]) continue;
    const start = text.lastIndexOf("\n", found.index) + 1;
    const end = `${text}\n`.indexOf("\n", found.index + found[0].length);
    const link = h("a", { href: address({ gr: citation.code }) }, marked(text.slice(start, end)));
    return [linked(text.slice(0, start), citations, marked), h("p", {}, link), linked(text.slice(end), citations, marked)];
  }
  return blocks(text).map((lines) => (isRow(lines[0]) ? grid(lines, marked) : h("p", {}, marked(lines.join(" ")))));
}

/** @param {string} line */
const isRow = (line) => line.startsWith("|");

/** The lines of each paragraph or table. The PDF's lines are too long for a phone, so they are joined. @param {string} text */
function blocks(text) {
  /** @type {string[][]} */
  const found = [];
  let before = "";
  for (const line of text.split("\n").map((it) => it.trim())) {
    const goesOn = isRow(before) || isRow(line)
      ? isRow(before) && isRow(line)
      : before.length >= FULL_LINE && !ENDS_PARAGRAPH.test(before) && !STARTS_ITEM.test(line);
    before = RULE.test(line) ? "" : line;
    if (!before) continue;
    if (goesOn) found[found.length - 1].push(line);
    else found.push([line]);
  }
  return found;
}

/** @param {string[]} lines @param {Marked} marked */
function grid(lines, marked) {
  const rows = lines.map((line) => line.replace(/^\||\|$/g, "").split("|").map((cell) => h("td", {}, marked(cell.trim()))));
  return h("div", { class: "grid", tabindex: 0 }, h("table", {}, rows.map((cells) => h("tr", {}, cells))));
}
