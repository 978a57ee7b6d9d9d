// Every department, with its size and its feed.

import { site } from "../data.js";
import { address, h } from "../dom.js";
import { count, day, language, named, t } from "../language.js";
import { intro } from "./parts.js";

/** @returns {Page} */
export function departments() {
  const sorted = [...site.departments].sort((one, other) => named(one.name).localeCompare(named(other.name), language()));
  const cards = sorted.map(({ code, name, count: total, newest }) => h("li", { class: "card" },
    h("div", {},
      h("a", { class: "title", href: address({ department: code }) }, named(name)),
      h("p", { class: "small" }, count(total), newest && ` · ${t("newestOn", { day: day(newest, "short") })}`)),
    h("a", { class: "chip", href: `feeds/${code}.xml`, "aria-label": t("feedOf", { name: named(name) }) }, t("feed"))));
  const content = [intro(t("departments"), t("departmentsIntro")), h("ul", { class: "cards departments" }, cards)];
  return { title: t("departments"), content };
}
