// The interface's language, and how it writes numbers, dates and names.

import { site } from "./data.js";
import { en } from "./en.js";
import { mr } from "./mr.js";

/** @type {Record<string, typeof en>} */
export const LANGUAGES = { en, mr };
let current = "en";

export const language = () => current;
export const offered = () => (site.languages ?? Object.keys(LANGUAGES)).filter((code) => code in LANGUAGES);

/** The address decides, then the reader's last choice, then the browser. @param {string | null} asked */
export function chooseLanguage(asked) {
  let remembered = null;
  try {
    if (asked && offered().includes(asked)) localStorage.setItem("language", asked);
    remembered = localStorage.getItem("language");
  } catch {
    // Storage is switched off, so the choice lasts until the page is closed.
    remembered = current === "en" ? null : current;
  }
  const wishes = [asked, remembered, ...navigator.languages.map((tag) => tag.split("-")[0])];
  current = wishes.find((code) => code && offered().includes(code)) ?? "en";
  document.documentElement.lang = current;
}

/**
 * A text of the interface. `{name}` is filled from `values`, or else from the archive's names.
 * @param {keyof typeof en} key @param {Record<string, string | number>} values
 */
export function t(key, values = {}) {
  const pattern = LANGUAGES[current][key];
  const text = pattern.replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name] ?? named(site.names[name]);
    return typeof value === "number" ? number(value) : value;
  });
  return pattern.startsWith("{") ? text.charAt(0).toUpperCase() + text.slice(1) : text;
}

/** @param {Named} name */
export const named = (name) => name[current] ?? name.en;

/** @param {string} code */
export function departmentName(code) {
  const name = site.departments.find((known) => known.code === code)?.name ?? site.former_departments[code];
  return name?.en ? named(name) : code;
}

/** A department that we do not know has its name in the row. @param {Row} row */
export const departmentOf = (row) => row.department_name || departmentName(row.department);

/** @param {number} value @param {Intl.NumberFormatOptions} [options] */
export const number = (value, options) => value.toLocaleString(`${current}-IN`, options);

/** @param {string} value */
export const year = (value) => (/^\d+$/.test(value) ? number(Number(value), { useGrouping: false }) : value);

/** Such as "1998, 2016–2026". @param {number[]} years oldest first */
export function yearSpans(years) {
  const lasts = years.filter((it) => !years.includes(it + 1));
  const firsts = years.filter((it) => !years.includes(it - 1));
  return firsts.map((first, place) => [...new Set([first, lasts[place]])].map((it) => year(String(it))).join("–")).join(", ");
}

/** Rounded down, so that 100% means all. @param {number} part @param {number} whole */
export function share(part, whole) {
  const fraction = whole ? Math.floor((1000 * part) / whole) / 1000 : 0;
  return number(fraction, { style: "percent", maximumFractionDigits: 1 });
}

/** @param {number} total */
export const count = (total) => t(total === 1 ? "countOne" : "countMany", { n: total });

/** @param {string | null | undefined} iso @param {"long" | "short"} month */
export function day(iso, month = "long") {
  if (!iso) return t("undated");
  return new Date(iso).toLocaleDateString(`${current}-IN`, { day: "numeric", month, year: "numeric", timeZone: "UTC" });
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1e6) return `${number(Math.ceil(bytes / 1e3))} KB`;
  return `${number(bytes / 1e6, { maximumFractionDigits: 1 })} MB`;
}

/** The language of a title, for fonts and screen readers. @param {string} text */
export const languageOf = (text) => (/[\u0900-\u097f]/.test(text) ? "mr" : "en");
