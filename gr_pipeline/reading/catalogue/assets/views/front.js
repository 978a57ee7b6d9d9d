// The front page: the latest GRs, and ways into the rest.

import { range, site } from "../data.js";
import { address, h } from "../dom.js";
import { whyUnchecked } from "../freshness.js";
import { named, number, t } from "../language.js";
import { rows } from "../search/index.js";
import { list, listed, section } from "./parts.js";

const LATEST = 10;
const LARGEST = 6;

/** @returns {Promise<Page>} */
export async function front() {
  const latest = await rows(range(site.postdated, Math.min(site.postdated + LATEST, site.total)));
  const largest = [...site.departments].sort((one, other) => other.count - one.count).slice(0, LARGEST);
  const all = h("a", { class: "button quiet", href: "?q=" }, t("browseAll", { n: site.total }));
  const kinds = /** @type {const} */ (["withdrawn", "unlisted", "edited", "reuploaded"]);
  // Without a complete crawl, a count of 0 would claim more than is known.
  const counted = kinds.filter((kind) => site.changes[kind] || site.freshness.crawled.day);
  const content = h("div", { class: "split" },
    section(t("latest"), latest.length ? [list(latest.map((row) => listed(row))), all] : h("p", {}, t("empty"))),
    h("div", { class: "side" },
      tally(t("departments"), "departments", t("allDepartments"),
        largest.map((it) => [named(it.name), address({ department: it.code }), it.count])),
      tally(t("changes"), "changes", t("changesTitle"),
        counted.map((kind) => [t(kind), address({ view: "changes", kind }), site.changes[kind]]), whyUnchecked())));
  return { title: "", content: [content] };
}

/** @param {string} title @param {string} view @param {string} more @param {[string, string, number][]} lines */
function tally(title, view, more, lines, caveat = "") {
  return h("section", { class: "card" },
    h("h2", {}, title),
    caveat && h("p", { class: "small" }, caveat),
    h("ul", { class: "tally" }, lines.map(([name, href, total]) =>
      h("li", {}, h("a", { href }, h("span", {}, name), h("span", { class: "figure" }, number(total)))))),
    h("a", { href: address({ view }) }, more));
}
