// How to subscribe to one feed: its address in each language, ready to copy.

import { site } from "../data.js";
import { h } from "../dom.js";
import { language, LANGUAGES, named, offered, t } from "../language.js";
import { copyable, deadEnd, intro } from "./parts.js";

/** @param {URLSearchParams} parameters @returns {Page} */
export function feed(parameters) {
  const name = parameters.get("name") ?? "all";
  const titles = new Map([["all", t("latest")], ["changes", t("changesTitle")]]);
  for (const department of site.departments) titles.set(department.code, named(department.name));
  for (const search of site.searches) titles.set(search.feed, search.words);
  if (!titles.has(name)) return deadEnd(t("unknownPage"));

  const cards = [...new Set([language(), ...offered()])].map((code) => {
    const folder = code === "en" ? "feeds" : `feeds/${code}`;
    const url = new URL(`${folder}/${name}.xml`, location.href).href;
    return h("li", { class: "card" },
      h("h2", { lang: code }, LANGUAGES[code].languageName),
      copyable(h("p", { class: "address" }, h("code", {}, url)), t("copyAddress")));
  });
  const title = t("feedOf", { name: titles.get(name) ?? "" });
  return { title, content: [intro(title, t("feedHelp")), h("ul", { class: "cards feeds" }, cards)] };
}
