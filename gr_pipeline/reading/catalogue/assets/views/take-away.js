// The current list as a CSV file, and a department's feed.

import { site } from "../data.js";
import { address, h } from "../dom.js";
import { departmentName, departmentOf, t } from "../language.js";
import { rows } from "../search/index.js";
import { feedLink } from "./parts.js";

const MOST_ROWS = 2000; // each may cost a request
const ROWS_AT_ONCE = 100;
const COLUMNS = ["unique_code", "gr_date", "department_code", "department_name", "title", "subject", "number", "gone", "page_url"];
const STARTS_A_FORMULA = /^['\s]*[=+\-@＝＋－＠]/;

/** @param {number[]} ranks @param {string} [department] */
export function takeAway(ranks, department) {
  const label = ranks.length > MOST_ROWS ? t("saveFirst", { n: MOST_ROWS }) : t("saveList");
  const button = h("button", { class: "button quiet", type: "button" }, label);
  const status = h("span", { class: "small", role: "status" });
  button.addEventListener("click", async () => {
    button.disabled = true;
    status.textContent = t("loading");
    status.textContent = await save(ranks.slice(0, MOST_ROWS)).then(() => t("saved"), () => t("failedHelp"));
    button.disabled = false;
  });
  const feed = department && site.departments.some(({ code }) => code === department) &&
    feedLink(department, t("feed"), t("feedOf", { name: departmentName(department) }));
  return h("p", { class: "take-away" }, button, feed, status);
}

/** @param {number[]} ranks */
async function save(ranks) {
  const lines = [COLUMNS];
  for (let start = 0; start < ranks.length; start += ROWS_AT_ONCE) {
    lines.push(...(await rows(ranks.slice(start, start + ROWS_AT_ONCE))).map(cells));
  }
  const text = lines.map((line) => `${line.map(quoted).join(",")}\r\n`).join("");
  const link = h("a", { download: "search.csv" });
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })); // the mark tells Excel that it is UTF-8
  link.click();
}

/** @param {Row} row */
function cells(row) {
  const { code, date = "", department, title, subject = "", number = "", gone } = row;
  const page = new URL(address({ gr: code }), location.href).href;
  return [code, date, department, departmentOf(row), title, subject, number, gone ?? "", page];
}

/** As `not_a_formula` in gr_pipeline/values.py. @param {string} cell */
const quoted = (cell) => `"${(STARTS_A_FORMULA.test(cell) ? `'${cell}` : cell).replaceAll('"', '""')}"`;
