// The page of one GR.

import { item, site } from "../data.js";
import { address, h } from "../dom.js";
import { day, departmentOf, languageOf, named, number, size, t } from "../language.js";
import { find, withCode } from "../search/find.js";
import { rows } from "../search/index.js";
import { readQuery } from "../search/query.js";
import { badge, copyable, deadEnd, edits, fieldValue, FIELDS, headings, list, listed, marker, pairs, section } from "./parts.js";
import { textSection } from "./text.js";

const CITING_AT_ONCE = 10;
const CORRIGENDA_AT_TOP = 3;

/** @param {URLSearchParams} parameters @returns {Promise<Page>} */
export async function gr(parameters) {
  const code = (parameters.get("gr") ?? "").trim();
  const ranks = await withCode(code);
  if (!ranks.length) return deadEnd(t("unknownCode"), t("unknownCodeHelp", { code }));
  const alike = await rows(ranks);
  const chosen = Math.max(alike.findIndex((it) => it.code === code), 0);
  const row = alike[chosen];
  /** @type {[Details, Set<string>[]]} */
  const [details, terms] = await Promise.all([item("details", site.block.details, ranks[chosen]), searched(parameters)]);
  const cited = await citedGrs(details);
  const links = cited.flatMap(({ text, target }) => (target ? [{ text, code: target.code }] : []));
  const [text, after, corrigenda] = await Promise.all([
    textSection(row, details, links, terms), cameAfter(details), corrigendaNotice(details.corrigenda ?? []),
  ]);
  const [lead, second] = headings(row);
  const marked = marker(terms);
  const [about, rest] = [facts(row, details), [after, cites(cited), copies(details.versions ?? []), timeline(details), citation(row, details)]];
  const content = h("article", { class: "gr" },
    h("div", { class: "head" },
      goneNotice(row, details),
      h("p", { class: "meta" },
        details.corrigendum && badge("corrigendum"), h("time", { datetime: row.date }, day(row.date)), departmentOf(row)),
      h("h1", { lang: languageOf(lead) }, marked(lead)),
      second && h("p", { class: "subject", lang: languageOf(second) }, marked(second)),
      corrigenda,
      corrections(details),
      actions(row, details),
      contents([text, about, ...rest])),
    text, about, h("div", { class: "rest" }, rest));
  return { title: lead, content: [content], canonical: sharedAddress(row) };
}

/** The terms of the search that led here. The page is of use without them. @param {URLSearchParams} parameters */
async function searched(parameters) {
  const query = readQuery(parameters.get("q") ?? "");
  if (!query.words.length) return [];
  const options = { sort: "newest", exact: parameters.get("exact") === "1", wanted: 0 };
  return find(query, {}, options).then((found) => found.terms, () => []);
}

/** Only a recent GR has a page of its own, from which a chat app can make a preview. @param {Row} row */
function sharedAddress({ code, date = "" }) {
  const path = date >= site.pages_since ? `gr/${encodeURIComponent(code)}.html` : address({ gr: code });
  return new URL(path, location.href).href;
}

/** Links to the sections, since the text can fill many screens. @param {Child[]} sections */
function contents(sections) {
  const links = sections.filter((it) => it instanceof HTMLElement).map((it, position) => {
    Object.assign(it, { id: it.id || `part${position}`, tabIndex: -1 });
    return h("a", { class: "chip", href: `#${it.id}` }, it.querySelector("h2")?.textContent);
  });
  return h("nav", { class: "chips contents", "aria-label": t("onThisPage") }, links);
}

/** @param {Row} row @param {Details} details */
function goneNotice({ gone }, details) {
  const event = details.history?.filter(({ kind }) => kind === gone).pop();
  return gone && h("div", { class: "notice", role: "note" },
    h("strong", {}, t(`${gone}Notice`)),
    h("p", {}, t("noticedOn", { day: day(event?.date) }), " ", t(`${gone}Proof`), " ", t("notRepealed")));
}

/** A corrigendum may cite several GRs and correct only one, so this says no more than that it cites. @param {number[]} ranks */
async function corrigendaNotice(ranks) {
  if (!ranks.length) return null;
  const links = (await rows(ranks)).reverse().map((row) =>
    h("a", { href: address({ gr: row.code }) }, t("corrigendumOf", { day: day(row.date) })));
  const older = links.splice(CORRIGENDA_AT_TOP);
  return h("div", { class: "notice caution corrigenda", role: "note" },
    h("strong", {}, t(ranks.length > 1 ? "corrigendaCite" : "corrigendumCites", { n: ranks.length })),
    links,
    older.length && h("details", {}, h("summary", {}, t("showMore")), older));
}

/** @param {Details} details @returns {[string, string][]} */
function earlierValues({ earlier = {} }) {
  return Object.entries(earlier).map(([field, value]) => [t(FIELDS[field]), fieldValue(field, value)]);
}

/** @param {Details} details */
function corrections(details) {
  return details.earlier && h("div", { class: "note corrected", role: "note" }, h("p", {}, t("corrected")), pairs(earlierValues(details)));
}

/** @param {Row} row @param {Details} details */
function actions(row, { read, portal, versions = [] }) {
  const outcome = h("p", { class: "small", role: "status" });
  const buttons = h("p", { class: "actions" }, read && h("a", { class: "button", href: read.url }, t("read")), shareButton(row, outcome));
  if (!read) {
    const mayAnswer = portal && row.gone !== "withdrawn";
    const missing = h("p", { class: "missing" }, t("noCopy"), " ", mayAnswer && h("a", { href: portal }, t("tryPortal")));
    return h("div", { class: "read" }, missing, buttons, outcome);
  }
  const where = read.holder === "portal" ? t("readPortal") : t(versions.length > 1 ? "readVersion" : "readFrom", {
    holder: site.holders[read.holder], version: read.version ?? 1, versions: versions.length,
  });
  return h("div", { class: "read" }, buttons, h("p", { class: "small" }, where), outcome);
}

/** Opens the phone's own sheet. Elsewhere it shows the address, and copies it. @param {Row} row @param {Element} outcome */
function shareButton(row, outcome) {
  const [url, [title]] = [sharedAddress(row), headings(row)];
  const button = h("button", { class: "button quiet", type: "button" }, t("share"));
  button.addEventListener("click", async () => {
    try {
      await navigator.share({ title, text: title, url });
    } catch (error) {
      if (error instanceof DOMException && error.name === "AbortError") return; // the reader closed the sheet
      outcome.textContent = url;
      navigator.clipboard?.writeText(url).then(() => outcome.prepend(`${t("copied")}: `), console.warn);
    }
  });
  return button;
}

/** @param {Row} row @param {Details} details */
function facts(row, details) {
  const isRead = row.subject || row.number || details.cites;
  return h("section", { class: "card facts" },
    h("h2", {}, t("details")),
    pairs([
      [t("date"), day(row.date)],
      [t("department"), h("a", { href: address({ department: row.department }) }, departmentOf(row))],
      [t("number"), row.number && [h("span", { lang: languageOf(row.number) }, row.number), " ", details.from_ocr && badge("byOcr")]],
      [t("code"), h("code", {}, row.code)],
      [t("pageCount"), details.pages && number(details.pages)],
      [t("original"), details.portal && h("a", { href: details.portal }, t(row.gone ? "formerlyOnPortal" : "onPortal"))],
    ]),
    isRead && h("p", { class: "small" }, t(details.from_ocr ? "extractedByOcr" : "extracted")));
}

/** Each citation as written, with the GR that it names. One with several dates is stored once for each. @param {Details} details */
function citedGrs({ cites: texts = [], targets = [] }) {
  const all = texts.map((text, at) => ({ text, rank: targets[at] ?? null }));
  const distinct = all.filter((one, at) => at === all.findIndex(({ text, rank }) => text === one.text && rank === one.rank));
  return Promise.all(distinct.map(async ({ text, rank }) => ({ text, target: rank === null ? null : (await rows([rank]))[0] })));
}

/** @param {{ text: string, target: Row | null }[]} cited */
function cites(cited) {
  const items = cited.map(({ text, target }) => {
    const entry = target ? listed({ ...target, title: headings(target)[0], subject: "", number: "" }) : h("li");
    entry.append(h("p", { class: "second whole", lang: languageOf(text) }, text));
    return entry;
  });
  const note = cited.some(({ target }) => !target) && h("p", { class: "small" }, t("notMatched"));
  return items.length && section(t("cites"), note, list(items));
}

/**
 * The GRs that cite this one, oldest first. There may be thousands, so they come a few at a time.
 * The browser's history keeps how many are shown, for Back.
 * @param {Details} details
 */
async function cameAfter({ cited_by: ranks = [], corrigenda = [] }) {
  if (!ranks.length) return null;
  const shown = list([]);
  const more = h("button", { class: "button quiet", type: "button" });
  /** @param {number} total */
  async function extendTo(total) {
    const wanted = await rows(ranks.slice(0, total));
    for (const row of wanted.slice(shown.children.length)) {
      const entry = listed(row);
      if (corrigenda.includes(ranks[shown.children.length])) entry.querySelector(".meta")?.prepend(badge("corrigendum"));
      shown.append(entry);
    }
    more.textContent = t("showMore");
    more.hidden = shown.children.length === ranks.length;
  }
  more.addEventListener("click", async () => {
    const from = shown.children.length;
    try {
      await extendTo(from + Math.max(from, CITING_AT_ONCE));
      if (!shown.isConnected) return; // the reader has moved on
      history.replaceState({ ...history.state, citing: shown.children.length }, "");
      shown.children[from].querySelector("a")?.focus();
    } catch {
      more.textContent = `${t("failed")}. ${t("retry")}`;
    }
  });
  await extendTo(history.state?.citing ?? CITING_AT_ONCE);
  const help = h("p", { class: "small" }, t("cameAfterHelp"));
  return Object.assign(section(`${t("cameAfter")} (${number(ranks.length)})`, help, shown, more), { id: "after" });
}

/** @param {Version[]} versions */
function copies(versions) {
  const cards = versions.map((version, position) => h("div", { class: "card version" },
    h("h3", {},
      t("version", { version: position + 1 }),
      position > 0 && position === versions.length - 1 && h("span", { class: "badge" }, t("newestVersion")),
      version.size && h("span", { class: "small" }, size(version.size))),
    version.copies.length ? h("ul", {}, version.copies.map(({ holder, url, verified }) => h("li", {},
      h(url ? "a" : "span", { href: url }, site.holders[holder]),
      h("span", { class: verified ? "verified" : "small" },
        verified ? t("verifiedOn", { day: day(verified, "short") }) : t("notVerified"))))) : h("p", {}, t("noCopy")),
    h("p", { class: "small" }, version.sha256 ? ["SHA-256 ", h("code", {}, version.sha256)] : t("noHash"))));
  return cards.length && section(t("copies"), cards.reverse());
}

/** @param {Details} details */
function timeline({ first_seen, last_seen, history: events = [] }) {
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

/** It names the copy at archive.org too, which will outlast this site. @param {Row} row @param {Details} details */
function citation(row, details) {
  const title = headings(row, "")[0].replace(/[.\s]+$/, "");
  const parts = [
    named(site.names.author), departmentOf(row), title && `“${title}”`,
    row.number && t(details.from_ocr ? "numberedByOcr" : "numbered", { number: row.number }),
    row.date && day(row.date), `${t("code")} ${row.code}`,
  ];
  const earlier = earlierValues(details).map(([name, value]) => `${name}: ${value}`).join("; ");
  const archived = details.versions?.flatMap((it) => it.copies).filter((it) => it.holder === "archive.org").pop();
  const sentences = [
    `${parts.filter(Boolean).join(", ")}.`,
    earlier && t("earlierListed", { earlier }),
    new URL(address({ gr: row.code }), location.href).href,
    archived?.url && t("archivedAt", { url: archived.url }),
  ];
  return section(t("citeThis"), copyable(h("p", { class: "card citation" }, sentences.filter(Boolean).join(" ")), t("copy")));
}
