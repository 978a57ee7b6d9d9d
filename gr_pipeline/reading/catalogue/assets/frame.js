// What every page shares: the masthead with the search form, and the footer.

import { site } from "./data.js";
import { address, byId, h, replace } from "./dom.js";
import { whyBehind } from "./freshness.js";
import { day, language, languageOf, LANGUAGES, named, offered, t, year } from "./language.js";

const SECTIONS = /** @type {const} */ (["departments", "changes", "health", "downloads"]);
const TYPING_PAUSE_MS = 250;
const spoken = document.body.appendChild(h("p", { class: "unseen", role: "status" }));
let typingTimer = 0;

/** @param {string} text */
export function announce(text) {
  spoken.textContent = text;
}

/** @param {(address: string, by: "typing" | "form") => void} go */
export function drawFrame(go) {
  const others = offered().filter((code) => code !== language());
  const languages = others.map((code) =>
    h("a", { class: "language", lang: code, hreflang: code }, LANGUAGES[code].languageName),
  );
  const sections = SECTIONS.map((view) => h("a", { href: address({ view }), "data-view": view }, t(view)));
  const examples = site.examples.map((q) => h("a", { href: address({ q }), lang: languageOf(q) }, q));
  replace(
    byId("masthead"),
    h("a", { class: "skip", href: "#main" }, t("skip")),
    h("p", { class: "strip" }, h("span", { class: "column" }, t("independent"))),
    site.made_up && h("p", { class: "strip demo" }, h("span", { class: "column" }, t("madeUp"))),
    h("div", { class: "column bar" },
      h("a", { class: "brand", href: "./" }, named(site.names.archive)),
      h("nav", { "aria-label": t("menu") }, sections),
      languages),
    h("div", { class: "column finder" },
      h("div", { class: "hero" }, h("h1", {}, t("headline")), h("p", {}, t("tagline", { n: site.total }))),
      searchForm(go),
      examples.length && h("p", { class: "examples" }, t("tryThese"), examples)),
    whyBehind() && h("p", { class: "behind" },
      h("a", { class: "column", href: address({ view: "health" }) }, h("strong", {}, `${t("behind")}.`), " ", whyBehind())),
  );
  replace(
    byId("footer"),
    h("div", { class: "column" },
      h("p", {}, t("independent"), " ", t("authority"), " ", h("a", { href: site.portal }, t("officialPortal"))),
      h("p", {}, t("updated", { day: day(site.built_on) }), " ", offered().includes("mr") && t("translation")),
      h("p", {}, h("a", { href: "list/" }, t("allTitles")))),
  );
}

/** Makes the frame agree with the address. @param {string} view @param {URLSearchParams} parameters */
export function updateFrame(view, parameters) {
  clearTimeout(typingTimer);
  document.body.dataset.view = view;
  // Search engines get the lists of titles, and no page that shows a GR's text.
  byId("robots").setAttribute("content", ["gr", "results"].includes(view) ? "noindex" : "all");
  for (const link of document.querySelectorAll("#masthead nav a")) {
    link.setAttribute("aria-current", link.getAttribute("data-view") === view ? "page" : "false");
  }
  for (const link of document.querySelectorAll("a.language")) {
    link.setAttribute("href", address({ ...Object.fromEntries(parameters), lang: link.getAttribute("lang") }));
  }
  for (const name of ["q", "department", "year"]) {
    const field = /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(name));
    const value = parameters.get(name) ?? "";
    if (field.value === value) continue; // setting it would break off a word that a keyboard is composing
    const isUnknown = "options" in field && ![...field.options].some((option) => option.value === value);
    if (isUnknown) field.append(h("option", { value }, value));
    field.value = value;
  }
}

/** @param {(address: string, by: "typing" | "form") => void} go */
function searchForm(go) {
  const words = h("input", {
    id: "q", name: "q", type: "search", maxlength: 300, autocomplete: "off", autocapitalize: "none",
    enterkeyhint: "search", placeholder: t("searchHint"), "aria-label": t("searchLabel"),
  });
  const byName = site.departments.map(({ code, name }) => [code, named(name)]);
  byName.sort((one, other) => one[1].localeCompare(other[1], language()));
  const department = menu("department", t("allDepartments"), byName);
  const years = menu("year", t("allYears"), site.years.map(([it]) => [it, Number(it) ? year(it) : t("undated")]));
  const form = h("form", { role: "search" },
    h("div", { class: "query" }, words, h("button", { type: "submit" }, t("search"))),
    h("div", { class: "filters" }, department, years));

  /** @param {"typing" | "form"} by */
  function send(by) {
    const now = new URLSearchParams(location.search);
    const kept = Object.fromEntries(["since", "until", "sort"].map((name) => [name, now.get(name)]));
    const exact = now.get("q") === words.value ? now.get("exact") : null;
    const next = address({ q: words.value, department: department.value, year: years.value, ...kept, exact });
    go(next === "./" ? "?q=" : next, by);
  }
  words.addEventListener("input", () => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => send("typing"), TYPING_PAUSE_MS);
  });
  for (const filter of [department, years]) filter.addEventListener("change", () => send("form"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send("form");
    if (matchMedia("(pointer: coarse)").matches) words.blur(); // the keyboard would hide the results
  });
  return form;
}

/** @param {"department" | "year"} name @param {string} any @param {string[][]} choices */
function menu(name, any, choices) {
  const options = [["", any], ...choices].map(([value, label]) => h("option", { value }, label));
  return h("select", { id: name, name, "aria-label": t(name) }, options);
}
