// Every department: how much of it the archive has, the departments before and after it, and its feed.

import { site } from "../data.js";
import { address, h } from "../dom.js";
import { day, departmentName, language, named, number, share, t, yearSpans } from "../language.js";
import { feedLink, intro, pairs } from "./parts.js";

/** @returns {Page} */
export function departments() {
  const sorted = [...site.departments].sort((one, other) => named(one.name).localeCompare(named(other.name), language()));
  const content = [intro(t("departments"), t("departmentsIntro")), h("ul", { class: "cards departments" }, sorted.map(card))];
  return { title: t("departments"), content };
}

/** @param {Department} department */
function card({ code, name, count, listed, with_text: withText, years, newest }) {
  const splits = Object.entries(site.predecessors);
  const earlier = splits.filter(([successor]) => successor === code).map(([, predecessor]) => predecessor);
  const later = splits.filter(([, predecessor]) => predecessor === code).map(([successor]) => successor);
  return h("li", { class: "card" },
    h("div", { class: "name" },
      h("a", { class: "title", href: address({ department: code }) }, named(name)),
      feedLink(code, t("feed"), t("feedOf", { name: named(name) }))),
    pairs([
      [t("held"), number(count)],
      [t("portalLists"), listed === undefined ? t("notCounted") : number(listed)],
      [t("withText"), share(withText, count)],
      [t("newest"), newest && day(newest, "short")],
      [t("years"), yearSpans(years)],
      [t("predecessor"), links(earlier)],
      [t("successors"), links(later)],
    ]));
}

/** Only departments that the archive has. @param {string[]} codes */
function links(codes) {
  const held = codes.filter((code) => site.departments.some((it) => it.code === code));
  return held.length && held.map((code) => h("a", { href: address({ department: code }) }, departmentName(code)));
}
