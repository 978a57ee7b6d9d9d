// Draws the page that the address names. All state is in the address, so Back, reload and sharing work.

import { loadSite, site } from "./data.js";
import { byId, h, replace } from "./dom.js";
import { announce, drawFrame, updateFrame } from "./frame.js";
import { chooseLanguage, language, named, t } from "./language.js";
import { changes } from "./views/changes.js";
import { departments } from "./views/departments.js";
import { downloads } from "./views/downloads.js";
import { feed } from "./views/feed.js";
import { front } from "./views/front.js";
import { gr } from "./views/gr.js";
import { health } from "./views/health.js";
import { deadEnd } from "./views/parts.js";
import { results } from "./views/results.js";

/** @type {Map<string, (parameters: URLSearchParams) => Page | Promise<Page>>} */
const VIEWS = new Map(Object.entries({ front, results, gr, departments, changes, health, downloads, feed }));
const main = byId("main");
const canonical = h("link", { rel: "canonical" }); // a phone's own Share sends this address
let latest = 0;
let frameDrawnFor = "";

/** @param {URLSearchParams} parameters */
function viewName(parameters) {
  if (parameters.has("gr")) return "gr";
  const isSearch = ["q", "department", "year", "since", "until", "sort", "page"].some((name) => parameters.has(name));
  return parameters.get("view") ?? (isSearch ? "results" : "front");
}

/** @param {URLSearchParams} parameters @returns {Promise<Page>} */
async function build(parameters) {
  if (!site.build) await loadSite();
  chooseLanguage(parameters.get("lang"));
  if (frameDrawnFor !== site.build + language()) drawFrame(go);
  frameDrawnFor = site.build + language();
  const name = viewName(parameters);
  updateFrame(name, parameters);
  return VIEWS.get(name)?.(parameters) ?? deadEnd(t("unknownPage"));
}

/** @returns {Page} */
function failure() {
  const retry = h("button", { class: "button", type: "button" }, t("retry"));
  retry.addEventListener("click", () => draw({ focus: true }));
  const help = h("p", {}, t("DecompressionStream" in window ? "failedHelp" : "oldBrowser"));
  const content = [h("div", { class: "state", role: "alert" }, h("h1", {}, t("failed")), help, retry)];
  return { title: t("failed"), content };
}

/** @param {{ focus?: boolean, scroll?: number }} then */
async function draw({ focus = false, scroll }) {
  const turn = ++latest;
  const parameters = new URLSearchParams(location.search);
  chooseLanguage(parameters.get("lang"));
  main.setAttribute("aria-busy", "true");
  main.dataset.loading = t("loading");
  const page = await build(parameters)
    .catch(async (error) => {
      // The site may have been published again since this page was opened.
      if (turn === latest && (await loadSite()) && turn === latest) return build(parameters);
      throw error;
    })
    .catch((error) => {
      console.warn(error);
      return failure();
    });
  if (turn !== latest) return; // the reader has moved on
  replace(main, page.content);
  main.removeAttribute("aria-busy");
  document.title = [page.title, site.names && named(site.names.archive)].filter(Boolean).join(" · ");
  canonical.remove();
  if (page.canonical) document.head.append(Object.assign(canonical, { href: page.canonical }));
  announce(page.status ?? page.title);
  if (focus) main.focus({ preventScroll: true });
  page.whenDrawn?.();
  if (scroll !== undefined) scrollTo(0, scroll);
}

/**
 * Keystrokes in a row share one entry in the history, and leave the focus where it is.
 * @param {string} address @param {"link" | "typing" | "form"} by
 */
function go(address, by) {
  const isSame = new URL(address, location.href).href === location.href;
  const state = { typing: by === "typing" };
  if (isSame || (state.typing && history.state?.typing)) {
    history.replaceState(state, "", address);
  } else {
    rememberScroll();
    history.pushState(state, "", address);
  }
  return draw(by === "link" ? { focus: true, scroll: 0 } : {});
}

function rememberScroll() {
  history.replaceState({ ...history.state, typing: false, scroll: scrollY }, "");
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isPlain = !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!link || !isPlain || link.origin !== location.origin) return;
  if (link.pathname.replace(/index\.html$/, "") !== new URL("./", location.href).pathname) return;
  event.preventDefault();
  const part = link.getAttribute("href")?.startsWith("#") && byId(link.hash.slice(1));
  if (!part) return go(link.href, "link");
  part.focus({ preventScroll: true });
  part.scrollIntoView();
});
document.addEventListener("change", async ({ target }) => {
  if (!(target instanceof HTMLSelectElement && "goes" in target.dataset)) return; // its values are addresses
  await go(target.value, "form");
  document.getElementById(target.id)?.focus();
});
history.scrollRestoration = "manual"; // the browser would restore it before the page is drawn
addEventListener("pagehide", rememberScroll);
addEventListener("popstate", () => draw({ scroll: history.state?.scroll ?? 0 }));
draw({ scroll: history.state?.scroll });
