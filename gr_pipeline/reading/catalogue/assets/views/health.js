// The status page: whether the archive is up to date, its verified copies, and the latest runs.

import { load, site } from "../data.js";
import { address, h, svg } from "../dom.js";
import { signs, whyBehind } from "../freshness.js";
import { day, language, number, share, t } from "../language.js";
import { section, table } from "./parts.js";

const COMMANDS = /** @type {const} */ ([
  "daily", "weekly", "monthly", "backfill", "job-gr-site", "job-wayback", "job-archive",
]);
const OUTCOMES = /** @type {const} */ (["ok", "partial", "cancelled"]);

/** @returns {Promise<Page>} */
export async function health() {
  /** @type {Health} */
  const { verified, holders, with_copy: withCopy, chart: points, runs } = await load("health");
  const levels = levelsOf(verified);
  const isThree = levels[0] === 3;
  const figures = [
    [number(site.total), t("inCatalogue")],
    [share(site.with_text, site.total), t("haveText")],
    [share(withCopy, site.total), t("withCopy")],
    ...(levels[0] ? [[share(verified[levels[0]], site.total), t(isThree ? "withThree" : "withAllWanted")]] : []),
  ].map(([figure, label]) => h("li", { class: "card" }, h("strong", {}, figure), label));
  const legend = h("ul", { class: "legend" }, levels.map((level) =>
    h("li", { class: `level${level}` }, t(`verified${level}`), h("strong", {}, number(verified[level])))));
  const asTable = h("details", {}, h("summary", {}, t("asTable")), table(
    [t("date"), ...levels.map((level) => t(`verified${level}`))],
    points.map(([date, counts]) => [day(date, "short"), ...levels.map((level) => number(counts[level]))]).reverse()));
  const content = [
    freshness(),
    section(t("holdings"),
      h("ul", { class: "figures" }, figures),
      h("p", { class: "small about" },
        t(isThree ? "healthIntro" : "healthIntroOfFewer", { count: number(levels[0]) }), " ",
        site.text_since && t("textsLeftOff", { n: site.left_off, day: day(site.text_since) })),
      h("p", { class: "about" }, h("a", { class: "button quiet", href: address({ view: "departments" }) }, t("byDepartment")))),
    section(t("overTime"), h("div", { class: "card" },
      points.length > 1 ? [chart(points), legend, asTable] : [h("p", {}, t("noChart")), legend])),
    h("div", { class: "halves" },
      section(t("holders"), table([t("holder"), t("recorded"), t("verified")],
        holders.map((it) => [site.holders[it.holder], number(it.recorded), number(it.verified)]))),
      runs.length && section(t("runs"), table([t("date"), t("run"), t("outcome"), t("errors")], runs.map((run) => [
        day(run.date, "short"), t(COMMANDS.find((known) => known === run.command) ?? "otherRun"),
        t(OUTCOMES.find((known) => known === run.status) ?? "runFailed"), number(run.errors),
      ])))),
  ];
  return { title: t("healthTitle"), content };
}

/** The first lines: a verdict with its reasons, and the three days on which it rests. */
function freshness() {
  const [first, last] = site.freshness.uncovered;
  const warnings = signs().map(({ warning }) => warning).filter(Boolean);
  if (first) warnings.push(t("uncovered", { from: day(first), to: day(last) }));
  const ago = new Intl.RelativeTimeFormat(`${language()}-IN`, { numeric: "auto" });
  const days = signs().map(({ name, on, age, warning }) => h("div", { class: `card ${warning && "late"}` },
    h("dt", {}, t(name)),
    h("dd", {}, h("strong", {}, on ? day(on) : t("never")), on && h("span", { class: "small" }, ago.format(-age, "day")))));
  const verdict = warnings.length
    ? h("div", { class: "notice caution verdict" },
      h("strong", {}, t(whyBehind() ? "behind" : "incomplete")), warnings.map((it) => h("p", {}, it)))
    : h("div", { class: "notice good verdict" }, h("strong", {}, t("upToDate")));
  return h("div", { class: "freshness" }, h("h1", {}, t("healthTitle")), verdict, h("dl", {}, days));
}

/** An archive may want fewer than three copies. @param {Verified} counts */
function levelsOf(counts) {
  return /** @type {(0 | 1 | 2 | 3)[]} */ ([...counts.keys()].reverse());
}

/** Stacked areas. The labels are HTML, so that they keep their size on a phone. @param {Health["chart"]} points */
function chart(points) {
  const [first, last] = [points[0][0], points[points.length - 1][0]];
  /** @param {Verified} counts @param {number} level */
  const atLeast = (counts, level) => counts.slice(level).reduce((sum, count) => sum + count, 0);
  const most = Math.max(...points.map(([, counts]) => atLeast(counts, 0)), 1);
  const step = Math.max(10 ** Math.floor(Math.log10(most)) / 5, 2);
  const top = Math.ceil(most / step) * step;
  /** @param {string} date */
  const x = (date) => (100 * (Date.parse(date) - Date.parse(first))) / (Date.parse(last) - Date.parse(first));
  const areas = levelsOf(points[0][1]).reverse().map((level) => {
    const edge = points.map(([date, counts]) => `${x(date)},${100 - (100 * atLeast(counts, level)) / top}`);
    return svg("polygon", { class: `level${level}`, points: `0,100 ${edge.join(" ")} 100,100` });
  });
  const summary = t("chartSummary", { from: day(first), to: day(last) });
  return h("div", { class: "chart", role: "img", "aria-label": summary },
    h("div", { class: "y" }, [top, top / 2, 0].map((value) => h("span", {}, number(value)))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, areas, svg("path", { d: "M0 0H100M0 50H100" })),
    h("div", { class: "x" }, h("span", {}, day(first, "short")), h("span", {}, day(last, "short"))));
}
