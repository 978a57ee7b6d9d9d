// The catalogue as files, the dataset and the feeds.

import { site } from "../data.js";
import { address, h } from "../dom.js";
import { size, t } from "../language.js";
import { feedLink, intro } from "./parts.js";

/** @returns {Page} */
export function downloads() {
  const cards = [
    site.downloads.map(({ format, path, bytes }) => card(t(format), t(`${format}Help`),
      h("a", { class: "button", href: path, download: "" }, t("download", { size: size(bytes) })))),
    site.dataset && card(t("dataset"), t("datasetHelp"),
      h("a", { class: "button quiet", href: site.dataset }, t("openDataset"))),
    card(t("feeds"), t("feedsHelp"), h("p", { class: "chips" },
      feedLink("all", t("latest")),
      feedLink("changes", t("changes")),
      site.searches.map(({ words, feed }) => feedLink(feed, words)),
      h("a", { class: "chip", href: address({ view: "departments" }) }, t("departments")))),
  ];
  const content = [intro(t("downloads"), t("downloadsIntro")), h("ul", { class: "cards downloads" }, cards)];
  return { title: t("downloads"), content };
}

/** @param {string} title @param {string} help @param {Child} action */
function card(title, help, action) {
  return h("li", { class: "card" }, h("h2", {}, title), h("p", {}, help), action);
}
