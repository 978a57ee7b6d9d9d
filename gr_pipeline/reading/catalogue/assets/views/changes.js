// The change log, newest first, with what each kind of event proves.

import { item, range, site } from "../data.js";
import { address, h } from "../dom.js";
import { whyUnchecked } from "../freshness.js";
import { day, departmentOf, languageOf, number, t } from "../language.js";
import { badge, edits, feedLink, headings, intro, list, note, paged } from "./parts.js";

const KINDS = /** @type {const} */ (["withdrawn", "unlisted", "reappeared", "edited", "reuploaded"]);

/** @param {URLSearchParams} parameters @returns {Promise<Page>} */
export async function changes(parameters) {
  const chosen = KINDS.find((kind) => kind === parameters.get("kind")) ?? "all";
  const { from, to, pager } = paged(parameters, site.changes[chosen]);
  const events = await Promise.all(range(from, to).map((at) => item(`changes/${chosen}`, site.block.changes, at)));
  const chips = /** @type {const} */ (["all", ...KINDS]).map((kind) => h("a", {
    class: "chip", href: address({ view: "changes", kind: kind === "all" ? "" : kind }), "aria-current": kind === chosen,
  }, t(kind), h("span", { class: "figure" }, number(site.changes[kind]))));
  const proofs = h("section", { class: "card side" },
    h("h2", {}, t("whatItProves")),
    h("dl", { class: "proofs" }, KINDS.map((kind) => [h("dt", {}, badge(kind)), h("dd", {}, t(`${kind}Proof`))])),
    feedLink("changes", t("feedOf", { name: t("changes") })));
  const log = h("div", {},
    whyUnchecked() && note(whyUnchecked()),
    h("p", { class: "chips" }, chips),
    chosen !== "all" && h("p", { class: "small" }, t(`${chosen}Proof`)),
    events.length ? list(events.map(event)) : h("p", { class: "card" }, t("noChanges")),
    pager);
  const content = [intro(t("changesTitle"), t("changesIntro")), h("div", { class: "split" }, log, proofs)];
  return { title: t("changesTitle"), content };
}

/** @param {Change & { gr: Row }} change */
function event(change) {
  const [title] = headings(change.gr);
  return h("li", {},
    h("p", { class: "meta" },
      badge(change.kind),
      h("time", { datetime: change.date }, day(change.date, "short")),
      h("span", {}, departmentOf(change.gr))),
    h("a", { class: "title", href: address({ gr: change.gr.code }), lang: languageOf(title) }, title),
    edits(change));
}
