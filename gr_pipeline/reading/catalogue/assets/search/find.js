// Finds the GRs that match a query, and orders them, as gr_pipeline/search/find.py does.

import { range, site } from "../data.js";
import { asUsuallyTyped, formOf } from "./analyser.js";
import { between, cited, isLeftOff, near, postings, ranksOf, rows, texts } from "./index.js";
import { meanings, OWN } from "./meanings.js";
import { bareCode, hasPhrases, readQuery } from "./query.js";

export const SORTS = /** @type {const} */ (["best", "newest", "oldest", "cited"]);
const PAGE = 20;
const IN_HEADING = [0, 14, 16, 18];
const IN_BODY = [0, 6, 9, 12];
const NAMED = 1e9;
const SHORTEST_CODE_PREFIX = 6;
const NOT_AS_TYPED = 70;
const LOOSE = 60;
const LIFT = [100, 101, 103, 106, 110, 115, 121, 128, 136];
const CHECKS_A_RESULT = 2;

/** @typedef {Map<number, number>} Scores by rank */

/**
 * A phrase is checked in the GRs' texts only until `wanted` have it.
 * @param {Query} query @param {Filters} filters @returns {Promise<Found>}
 */
export async function find(query, filters, { sort = "best", exact = false, wanted = PAGE } = {}) {
  if (sort === "best" && !query.words.length) sort = "newest";
  if (sort === "best") cited().catch(() => {}); // asked for now, so that it is there when the postings are
  /** @type {Found} */
  const found = { sort, ranks: [], partial: new Map(), also: new Map(), terms: [], unchecked: 0, byFigures: false };
  const [filtered, [first, after]] = await Promise.all([narrowing(filters), between(...(query.days ?? ["", ""]))]);
  /** @param {number[]} ranks */
  const narrowed = (ranks) => filtered(ranks).filter((rank) => rank >= first && rank < after);

  if (!query.words.length) {
    if (!query.text || query.days) found.ranks = await ordered(scored(filtered(range(first, after)), 0), sort);
    return found;
  }
  const named = narrowed(await surelyNamed(query));
  if (named.length) return { ...found, ranks: await ordered(scored(named, 1), sort) };

  const links = await meanings(query.words, exact);
  const lists = await Promise.all(links.map((its) => Promise.all(its.map(postingsOf))));
  const ofWords = links.map((its, place) => wordScores(query.words[place], its, lists[place]));
  await addYears(query.words, ofWords);
  const inAll = [...ofWords[0].keys()].filter((rank) => ofWords.every((scores) => scores.has(rank)));
  const byCode = narrowed(await withCodeTyped(query));
  let totals = new Map([...summed(narrowed(inAll), ofWords), ...scored(byCode, NAMED)]);
  if (!totals.size) {
    totals = scored(narrowed(await withNumber(query, 1)), 1);
    found.byFigures = totals.size > 0;
  }
  Object.assign(found, await withPhrases(query, await ordered(totals, sort), wanted));
  if (totals.size < PAGE && !query.phrases.length && !byCode.length) {
    const { days } = query;
    if (days) for (const rank of filtered(await withNumber(query, 0))) found.partial.set(rank, [days[0]]);
    const most = await withMost(query, ofWords, (ranks) => narrowed(ranks).filter((rank) => !totals.has(rank)));
    found.partial = new Map([...found.partial, ...most]);
  }

  const listed = [...found.ranks, ...found.partial.keys()];
  for (const [place, its] of links.entries()) {
    found.terms.push(new Set(its.map((link) => link.term)));
    const others = its.filter((link, at) => link.weight < OWN && listed.some((rank) => lists[place][at].has(rank)));
    if (others.length) found.also.set(asUsuallyTyped(query.words[place].typed), others.map((it) => asUsuallyTyped(it.word)));
  }
  return found;
}

/** The GRs under a code. Punctuation does not count, so there may be several. @param {string} code */
export async function withCode(code) {
  const { text, longCode } = readQuery(code);
  const exact = await ranksOf(`#${bareCode(text)}`);
  return exact.length || !longCode ? exact : ranksOf(`#${longCode}`);
}

/** @param {Filters} filters */
async function narrowing({ department = "", year = "", since = "", until = "" }) {
  const [first, after] = await between(since, until);
  const [, start, end] = year ? (site.years.find(([known]) => known === year) ?? ["", 0, 0]) : ["", 0, site.total];
  const allowed = department ? new Set(await ranksOf(`@${department}`)) : null;
  const [from, to] = [Math.max(first, start), Math.min(after, end)];
  return (/** @type {number[]} */ ranks) => ranks.filter((rank) => rank >= from && rank < to && (allowed?.has(rank) ?? true));
}

/** @param {Query} query */
function surelyNamed(query) {
  if (query.longCode) return withCode(query.text);
  return withNumber(query, query.days || query.number[0]?.endsWith("/") ? 1 : 0);
}

/** @param {Query} query @param {0 | 1} which 0 for its figures and first letter, and 1 for its figures alone */
const withNumber = async ({ number }, which) => (number.length ? ranksOf(number[which]) : []);

/** @param {Query} query */
async function withCodeTyped({ text, days }) {
  const term = `#${bareCode(text)}`;
  if (days || !/[0-9]/.test(term)) return [];
  if (term.length <= SHORTEST_CODE_PREFIX || /[ -]/.test(text)) return ranksOf(term);
  const codes = (await near(term)).filter((it) => it.term.startsWith(term));
  return (await Promise.all(codes.map(postings))).flatMap((its) => [...its.keys()]);
}

/** A loosely related word counts only in a heading. @param {Link} link */
async function postingsOf(link) {
  const strengths = await postings(link);
  return link.weight > LOOSE ? strengths : new Map([...strengths].filter(([, strength]) => strength & 0b1100));
}

/** @param {number} grs */
const rarity = (grs) => 1 + Math.floor(10 * Math.log(1 + (site.total - grs + 0.5) / (grs + 0.5)));

/** @param {Word} word @param {Link[]} links @param {Scores[]} lists */
function wordScores(word, links, lists) {
  /** @type {Scores} */
  const scores = new Map();
  let [anywhere, inHeadings] = [0, 0];
  const forOtherForms = word.isQuoted ? 0 : NOT_AS_TYPED;
  for (const [place, link] of links.entries()) {
    const headed = [...lists[place].values()].filter((strength) => strength & 0b1100).length;
    const [inAny, inHeading] = [Math.max(link.grs, anywhere), Math.max(headed, inHeadings)];
    if (link.weight < OWN || !place) [anywhere, inHeadings] = [inAny, inHeading];
    const byStrength = range(0, 256).map((strength) => {
      const isAsTyped = link.weight === OWN && (strength >> 4) & formOf(link.word);
      const weight = isAsTyped ? OWN : Math.floor((link.weight * forOtherForms) / 100);
      return weight * (rarity(inHeading) * IN_HEADING[(strength >> 2) & 3] + rarity(inAny) * IN_BODY[strength & 3]);
    });
    for (const [rank, strength] of lists[place]) {
      if (byStrength[strength] > (scores.get(rank) ?? 0)) scores.set(rank, byStrength[strength]);
    }
  }
  return scores;
}

/** @param {Word[]} words @param {Scores[]} ofWords */
async function addYears(words, ofWords) {
  const years = words.filter((word) => word.isYear).map((word) => word.typed).sort();
  if (!years.length) return;
  const dated = range(...(await between(`${years[0]}-01-01`, `${years[years.length - 1]}-12-31`)));
  const score = OWN * rarity(dated.length) * IN_HEADING[3];
  for (const scores of ofWords.filter((_, place) => words[place].isYear)) {
    for (const rank of dated) scores.set(rank, score + Math.floor((scores.get(rank) ?? 0) / 4));
  }
}

/** @param {number[]} ranks @param {number} score @returns {Scores} */
const scored = (ranks, score) => new Map(ranks.map((rank) => [rank, score]));

/** @param {number[]} ranks @param {Scores[]} ofWords @returns {Scores} */
function summed(ranks, ofWords) {
  return new Map(ranks.map((rank) => [rank, ofWords.reduce((sum, scores) => sum + (scores.get(rank) ?? 0), 0)]));
}

/** @param {Scores} scores @param {string} sort */
async function ordered(scores, sort) {
  const ranks = [...Uint32Array.from(scores.keys()).sort()];
  if (sort === "newest") return ranks;
  if (sort === "oldest") {
    const [, dated] = await between("0001-01-01", "");
    return [...ranks.filter((rank) => rank < dated).reverse(), ...ranks.filter((rank) => rank >= dated)];
  }
  const times = await cited();
  const keys = new Float64Array(site.total);
  for (const [rank, score] of scores) {
    keys[rank] = sort === "cited" ? times[rank] : score * LIFT[32 - Math.clz32(times[rank])];
  }
  return ranks.sort((one, other) => keys[other] - keys[one]);
}

/** @param {Query} query @param {number[]} ranks @param {number} wanted */
async function withPhrases(query, ranks, wanted) {
  if (!query.phrases.length) return { ranks };
  const kept = [];
  let checked = 0;
  for (; kept.length < wanted && checked < Math.min(ranks.length, wanted * CHECKS_A_RESULT); checked += PAGE) {
    const some = ranks.slice(checked, checked + PAGE);
    const verdicts = await Promise.all((await rows(some)).map(async (row) => {
      const heading = [row.title, row.subject ?? "", row.number ?? ""];
      return isLeftOff(row) || hasPhrases(query, heading) || hasPhrases(query, [...heading, ...(await texts(row))]);
    }));
    kept.push(...some.filter((_, place) => verdicts[place]));
  }
  return { ranks: kept, unchecked: Math.max(ranks.length - checked, 0) };
}

/** @param {Query} query @param {Scores[]} ofWords @param {(ranks: number[]) => number[]} allowed */
async function withMost(query, ofWords, allowed) {
  const fewest = query.number.length && query.days ? 1 : Math.ceil(ofWords.length / 2);
  const counts = new Uint8Array(site.total);
  for (const scores of ofWords) for (const rank of scores.keys()) counts[rank]++;
  const ranks = allowed(range(0, site.total).filter((rank) => counts[rank] >= fewest));
  const best = (await ordered(summed(ranks, ofWords), "best")).slice(0, PAGE);
  /** @param {number} rank */
  const lacks = (rank) => query.words.filter((_, place) => !ofWords[place].has(rank)).map((it) => asUsuallyTyped(it.typed));
  return new Map(best.map((rank) => [rank, lacks(rank)]));
}
