// Searching the index that gr_pipeline/reading/catalogue/index.py writes. A rank is a GR's place, newest first.

import { load, range, site } from "./data.js";
import { stretches } from "./phrases.js";
import { compounds, fold, words } from "./words.js";

const LONGEST_TERM = 60;
const SHORTEST_CODE_PREFIX = 6;
const LONG_NUMBER = /[0-9]{16,}/;

/** @typedef {{ text: string, whole: boolean }} Term */
/** A GR must have all the terms of one of these spellings. @typedef {Term[][]} Word */

/** The GRs that have the words. `withPhrases` checks their order. @param {string} query */
export async function search(query, department = "", year = "", find = matching) {
  const [, from, to] = year ? (site.years.find(([known]) => known === year) ?? ["", 0, 0]) : ["", 0, site.total];
  const lists = await Promise.all([
    ...(query.trim() ? [find(query)] : []),
    ...(department ? [ranksOf({ text: `@${department}`, whole: true })] : []),
  ]);
  return lists.length ? inAll(lists).filter((rank) => rank >= from && rank < to) : range(from, to);
}

/** The GR with this code. Punctuation does not count, so there may be several. @param {string} code */
export async function withCode(code) {
  const exact = await ranksOf({ text: `#${bare(code)}`, whole: true });
  const number = fold(code).match(LONG_NUMBER); // as in a pasted file name
  return exact.length || !number ? exact : ranksOf({ text: `#${number[0]}`, whole: true });
}

/** Whether it is written as the number of a GR is. @param {string} query */
export const isNumber = (query) => query.includes("/") && /[0-9]/.test(fold(query));

/**
 * The GRs whose number has these figures in this order. Typists spell the rest in many ways.
 * @param {string} query @param {string} initial the letter with which the number must begin, if any
 */
export async function withFigures(query, initial = "") {
  const figures = fold(query).match(/[1-9][0-9]*/g) ?? [];
  return isNumber(query) ? ranksOf({ text: `%${figures.join(".")}/${initial}`, whole: Boolean(initial) }) : [];
}

/** Tells whether a piece of a title has a word of the query. @param {string} query */
export function matcher(query) {
  const terms = parse(query).flat(2);
  return (/** @type {string} */ piece) => words(piece).some((word) => terms.some((term) => fits(word, term)));
}

/**
 * A word matches from its start. It must be whole within quotes or as a part of one like `d.a.`, and so must
 * a number that is typed to its end.
 * @param {string} query @returns {Word[]}
 */
export function parse(query) {
  const parsed = stretches(query).flatMap((stretch, position) =>
    stretch.split(/\s+/).flatMap((piece) => parsePiece(piece, position % 2 === 1)));
  const last = parsed.flat(2).pop();
  if (last && fold(query).endsWith(last.text)) last.whole = false;
  return parsed;
}

/** @param {string} piece what stands between two spaces @param {boolean} isQuoted @returns {Word[]} */
function parsePiece(piece, isQuoted) {
  const found = compounds(piece);
  const hasParts = found.flatMap(({ parts }) => parts).length > 1;
  /** @param {string} word */
  const isWhole = (word) => isQuoted || /^[0-9]+$/.test(word) || (hasParts && !piece.endsWith(word));
  return found.map(({ parts, joined }) => [
    parts.map((word) => ({ text: indexed(word), whole: isWhole(word) })),
    ...(joined ? [[{ text: indexed(joined), whole: isQuoted }]] : []),
  ]);
}

/** @param {Word} word */
export async function ranksOfWord(word) {
  return inAny(await Promise.all(word.map(async (terms) => inAll(await Promise.all(terms.map(ranksOf))))));
}

/** @param {string} query */
async function matching(query) {
  const code = bare(query);
  const mayBeCode = /[0-9]/.test(code) && !/[\s/]/.test(query.trim());
  return inAny(await Promise.all([
    Promise.all(parse(query).map(ranksOfWord)).then(inAll),
    mayBeCode ? ranksOf({ text: `#${code}`, whole: code.length < SHORTEST_CODE_PREFIX }) : [],
    LONG_NUMBER.test(code) ? withCode(query) : [],
    withFigures(query, /^[0-9]/.test(code) ? "" : code.charAt(0)),
  ]));
}

/** @param {Term} term @returns {Promise<number[]>} */
async function ranksOf(term) {
  /** @type {Contents} */
  const { starts, broad } = await load("contents");
  if (!term.text) return [];
  if (!term.whole && broad.includes(term.text)) return summed(await load(`broad/${broad.indexOf(term.text)}`));
  /** @param {string} text */
  const fileOf = (text) => starts.filter((start) => start <= text).length - 1;
  const numbers = range(fileOf(term.text), fileOf(term.whole ? term.text : `${term.text}\uffff`) + 1);
  /** @type {[string, number[]][][]} */
  const files = await Promise.all(numbers.map((number) => load(`terms/${number}`)));
  return inAny(files.flat().flatMap(([text, gaps]) => (fits(text, term) ? [summed(gaps)] : [])));
}

/** @param {string} word @param {Term} term */
const fits = (word, { text, whole }) => (whole ? word === text : word.startsWith(text));

/** @param {string} word */
const indexed = (word) => word.replace(/[\u{10000}-\u{10ffff}]/gu, "").slice(0, LONGEST_TERM);

/** @param {string} code */
const bare = (code) => compounds(code).flatMap(({ parts }) => parts.map(indexed)).join("");

/** @param {number[]} gaps */
function summed(gaps) {
  let rank = 0;
  return gaps.map((gap) => (rank += gap));
}

/** @param {number[][]} lists */
const inAll = (lists) => (lists.length ? inAtLeast(lists.length, lists) : []);

/** @param {number[][]} lists */
const inAny = (lists) => inAtLeast(1, lists);

/** @param {number} fewest @param {number[][]} lists */
function inAtLeast(fewest, lists) {
  if (lists.length === 1) return lists[0];
  const counts = new Uint32Array(site.total);
  for (const list of lists) for (const rank of list) counts[rank]++;
  const ranks = [];
  for (let rank = 0; rank < counts.length; rank++) if (counts[rank] >= fewest) ranks.push(rank);
  return ranks;
}
