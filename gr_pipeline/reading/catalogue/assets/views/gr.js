// The page of one GR.

import { item, rows, site } from "../data.js";
import { address, h } from "../dom.js";
import { day, departmentName, languageOf, named, number, size, t } from "../language.js";
import { withCode } from "../search.js";
import { badge, deadEnd, edits, headings, HOLDER_NAMES, list, listed, section } from "./parts.js";

const CITING_AT_ONCE = 10;

/** @param {URLSearchParams} parameters @returns {Promise<Page>} */
export async function gr(parameters) {
  const code = (parameters.get("gr") ?? "").trim();
  const ranks = await withCode(code);
  if (!ranks.length) return deadEnd(t("unknownCode"), t("unknownCodeHelp", { code }));
  const alike = await rows(ranks);
  const chosen = Math.max(alike.findIndex((it) => it.code === code), 0);
  const row = alike[chosen];
  /** @type {Details} */
  const details = await item("details", site.block.details, ranks[chosen]);
  const [lead, second] = headings(row);
  const citations = await Promise.all([cites(details), citedBy(details.cited_by ?? [])]);
  const sections = [...citations, copies(details.versions ?? []), history(details), citation(row)];
  const content = h("article", { class: "gr" },
    h("div", { class: "head" },
      notice(row, details),
      h("p", { class: "meta" }, h("time", { datetime: row.date }, day(row.date)), departmentName(row.department)),
      h("h1", { lang: languageOf(lead) }, lead),
      second && h("p", { class: "subject", lang: languageOf(second) }, second),
      readButton(row, details)),
    facts(row, details),
    h("div", { class: "rest" }, citations.some(Boolean) && contents(sections), sections));
  return { title: lead, content: [content] };
}

/** Links to the sections, since citations can fill many screens. @param {Child[]} sections */
function contents(sections) {
  const links = sections.filter((it) => it instanceof HTMLElement).map((it, position) => {
    Object.assign(it, { id: `part${position}`, tabIndex: -1 });
    return h("a", { class: "chip", href: `#${it.id}` }, it.querySelector("h2")?.textContent);
  });
  return h("nav", { class: "chips", "aria-label": t("onThisPage") }, links);
}

/** @param {Row} row @param {Details} details */
function notice({ gone }, details) {
  const event = details.history?.filter(({ kind }) => kind === gone).pop();
  return gone && h("div", { class: "notice", role: "note" },
    h("strong", {}, t(`${gone}Notice`)),
    h("p", {}, t("noticedOn", { day: day(event?.date) }), " ", t(`${gone}Proof`), " ", t("notRepealed")));
}

/** @param {Row} row @param {Details} details */
function readButton({ gone }, { read, portal, versions = [] }) {
  if (!read) {
    const mayAnswer = portal && gone !== "withdrawn";
    return h("p", { class: "read missing" }, t("noCopy"), mayAnswer && h("a", { href: portal }, t("tryPortal")));
  }
  const where = read.holder === "portal" ? t("readPortal") : t(versions.length > 1 ? "readVersion" : "readFrom", {
    holder: HOLDER_NAMES[read.holder], version: read.version ?? 1, versions: versions.length,
  });
  return h("p", { class: "read" }, h("a", { class: "button", href: read.url }, t("read")), h("span", {}, where));
}

/** @param {Row} row @param {Details} details */
function facts(row, details) {
  /** @type {[string, Child][]} */
  const lines = [
    [t("date"), day(row.date)],
    [t("department"), h("a", { href: address({ department: row.department }) }, departmentName(row.department))],
    [t("number"), row.number && h("span", { lang: languageOf(row.number) }, row.number)],
    [t("code"), h("code", {}, row.code)],
    [t("pageCount"), details.pages && number(details.pages)],
    [t("original"), details.portal && h("a", { href: details.portal }, t(row.gone ? "formerlyOnPortal" : "onPortal"))],
  ];
  return h("div", { class: "card facts" },
    h("dl", {}, lines.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
    (row.subject || row.number || details.cites) && h("p", { class: "small" }, t("extracted")));
}

/** A citation with several dates is stored once for each. @param {Details} details */
async function cites({ cites: texts = [], targets = [] }) {
  const all = texts.map((text, at) => ({ text, rank: targets[at] ?? null }));
  const cited = all.filter((one, at) => at === all.findIndex(({ text, rank }) => text === one.text && rank === one.rank));
  const items = await Promise.all(cited.map(async ({ text, rank }) => {
    const written = h("p", { class: "second whole", lang: languageOf(text) }, text);
    if (rank === null) return h("li", {}, written);
    const [target] = await rows([rank]);
    const entry = listed({ ...target, title: headings(target)[0], subject: "", number: "" });
    entry.append(written);
    return entry;
  }));
  const note = cited.some(({ rank }) => rank === null) && h("p", { class: "small" }, t("notMatched"));
  return items.length && section(t("cites"), note, list(items));
}

/** A much-cited GR has thousands, so they come a few at a time. @param {number[]} ranks */
async function citedBy(ranks) {
  if (!ranks.length) return null;
  const shown = list([]);
  const more = h("button", { class: "button quiet", type: "button" }, t("showMore"));
  async function extend() {
    const from = shown.children.length;
    const next = await rows(ranks.slice(from, from + CITING_AT_ONCE));
    if (from === shown.children.length) shown.append(...next.map((row) => listed(row)));
    more.textContent = t("showMore");
    more.hidden = shown.children.length === ranks.length;
    shown.children[from].querySelector("a")?.focus();
  }
  more.addEventListener("click", () => extend().catch(() => (more.textContent = `${t("failed")}. ${t("retry")}`)));
  await extend();
  return section(`${t("citedBy")} (${number(ranks.length)})`, shown, more);
}

/** @param {Version[]} versions */
function copies(versions) {
  const cards = versions.map((version, position) => h("div", { class: "card version" },
    h("h3", {},
      t("version", { version: position + 1 }),
      position > 0 && position === versions.length - 1 && h("span", { class: "badge" }, t("newestVersion")),
      version.size && h("span", { class: "small" }, size(version.size))),
    version.copies.length ? h("ul", {}, version.copies.map(({ holder, url, verified }) => h("li", {},
      h("a", { href: url }, HOLDER_NAMES[holder]),
      h("span", { class: verified ? "verified" : "small" },
        verified ? t("verifiedOn", { day: day(verified, "short") }) : t("notVerified"))))) : h("p", {}, t("noCopy")),
    h("p", { class: "small" }, version.sha256 ? ["SHA-256 ", h("code", {}, version.sha256)] : t("noHash"))));
  return cards.length && section(t("copies"), cards.reverse());
}

/** @param {Details} details */
function history({ first_seen, last_seen, history: events = [] }) {
  /** @type {[string, Child][]} */
  const steps = [[first_seen, t("firstSeen")]];
  for (const event of events) {
    steps.push([event.date, [badge(event.kind), h("p", { class: "small" }, t(`${event.kind}Proof`)), edits(event)]]);
  }
  if (last_seen > first_seen) steps.push([last_seen, t("lastSeen")]);
  steps.sort((one, other) => one[0].localeCompare(other[0]));
  return section(t("history"), h("ol", { class: "timeline" }, steps.map(([date, what]) =>
    h("li", {}, h("time", { datetime: date }, day(date)), h("div", {}, what)))));
}

/** @param {Row} row */
function citation(row) {
  const title = headings(row, "")[0].replace(/[.\s]+$/, "");
  const parts = [
    named(site.names.author), departmentName(row.department), title && `“${title}”`,
    row.number && t("numbered", { number: row.number }), row.date && day(row.date), `${t("code")} ${row.code}`,
  ];
  const text = `${parts.filter(Boolean).join(", ")}. ${new URL(address({ gr: row.code }), location.href)}`;
  const quote = h("p", { class: "card citation" }, text);
  const outcome = h("span", { role: "status" });
  const button = h("button", { class: "button quiet", type: "button" }, t("copy"));
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      outcome.textContent = t("copied");
    } catch {
      getSelection()?.selectAllChildren(quote);
      outcome.textContent = t("copyByHand");
    }
  });
  return section(t("citeThis"), quote, h("p", { class: "read" }, button, outcome));
}
