// Reads the index. gr_pipeline/search/index.py describes its files.

import { loadFile, range, site } from "../data.js";

const MOST_SHARDS = 6;
const DENSE_STRENGTHS = [0, 0b1111_00_10, 0b1111_10_10];
const DAY_MS = 86_400_000;

/** The index's JSON has a byte for each character: ASCII, and above it Devanagari. @param {Uint8Array} bytes */
function decoded(bytes) {
  return new TextDecoder("utf-16le").decode(new Uint16Array(bytes).map((byte) => (byte < 0x80 ? byte : byte - 0x80 + 0x900)));
}

/** @param {Uint8Array} bytes */
const json = (bytes) => JSON.parse(decoded(bytes));

/** @template T @param {string} name @param {(bytes: Uint8Array) => T} read */
const load = (name, read) => loadFile(`data/${site.build}/index/${name}.gz`, read);

/** @param {string} text */
const hex = (text) => [...new TextEncoder().encode(text)].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** @returns {Promise<Summary>} */
export const summary = () => load("summary", json);

/** By how many GRs each is cited. */
export const cited = () => load("cited", (bytes) => bytes);

/** The place of each GR's department in the summary's list. */
export const departments = () => load("departments", (bytes) => bytes);

/** @param {number[]} ranks @returns {Promise<Row[]>} */
export function rows(ranks) {
  const size = site.block.rows;
  const places = ranks.map((rank) => site.total - 1 - rank);
  return Promise.all(places.map(async (at) => (await load(`rows/${Math.floor(at / size)}`, json))[at % size]));
}

/** Whether the GR's text is in the index, but was left off the site for lack of room. @param {Row} row */
export const isLeftOff = (row) => Boolean(row.text && site.text_since && (row.date ?? "") < site.text_since);

/** A GR's text, or null if the site has none. @param {Row} row @returns {Promise<GrText | null>} */
export async function pagesOf(row) {
  if (!row.text || isLeftOff(row)) return null;
  const [name, place] = row.text;
  const lines = await loadFile(`text/${name}.gz`, (bytes) => decoded(bytes).split("\n"));
  const [text, english, about] = [0, 1, 2].map((third) => JSON.parse(lines[(third * lines.length) / 3 + place]));
  return { ...about, pages: text.split("\f"), english: english ? english.split("\f") : [] };
}

/** A GR's text and its English translation, where it has them. Form feeds part the pages. @param {Row} row */
export async function texts(row) {
  const text = await pagesOf(row);
  return text ? [text.pages.join("\f"), text.english.join("\f")].filter(Boolean) : [];
}

/** @param {string} letter @returns {Promise<[string, number][]>} */
export async function wordsWithInitial(letter) {
  return (await summary()).initials.includes(letter) ? load(`spelling/${hex(letter)}`, json) : [];
}

/** @param {string} term @returns {Promise<Entry>} */
export async function entry(term) {
  const entries = await shard(await shardNumber(term));
  return entries.get(term) ?? { term, word: term, grs: 0, links: [], postings: new Uint8Array() };
}

/** The terms that begin so, and their neighbours. @param {string} prefix */
export async function near(prefix) {
  const [first, last] = await Promise.all([prefix, `${prefix}\uffff`].map(shardNumber));
  const shards = await Promise.all(range(first, Math.min(last + 1, first + MOST_SHARDS)).map(shard));
  return shards.flatMap((entries) => [...entries.values()]);
}

/** The strength of a term in each GR that has it, by rank. @param {{ term: string, grs: number }} link */
export async function postings({ term, grs }) {
  /** @type {Map<number, number>} */
  const strengths = new Map();
  if (!grs) return strengths;
  const { common, very_common: veryCommon } = await summary();
  const content = grs >= common ? await load(`lists/${hex(term)}`, (bytes) => bytes) : (await entry(term)).postings;
  if (grs >= veryCommon) {
    for (let rank = 0; rank < 4 * content.length; rank++) {
      const strength = DENSE_STRENGTHS[(content[rank >> 2] >> (2 * (rank % 4))) & 3];
      if (strength) strengths.set(rank, strength);
    }
    return strengths;
  }
  let [rank, value, unit] = [0, 0, 1];
  for (const byte of content.subarray(grs)) {
    value += (byte % 128) * unit;
    unit *= 128;
    if (byte > 127) continue;
    rank += value;
    strengths.set(rank, content[strengths.size]);
    value = 0;
    unit = 1;
  }
  return strengths;
}

/** @param {string} term */
export const ranksOf = async (term) => [...(await postings(await entry(term))).keys()];

/**
 * The first rank of these ISO days, and the rank after their last. With neither day, the undated GRs count too.
 * @param {string} since @param {string} until @returns {Promise<[number, number]>}
 */
export async function between(since, until) {
  if (!since && !until) return [0, site.total];
  const { day_gaps: gaps, day_counts: counts } = await summary();
  const [oldest, newest] = [since, until].map((day) => -Date.parse(day) / DAY_MS);
  let [age, first, after] = [0, 0, 0];
  gaps.forEach((gap, place) => {
    age += gap;
    if (until && age < newest) first += counts[place];
    if (!since || age <= oldest) after += counts[place];
  });
  return [first, Math.max(first, after)];
}

/** @param {string} term */
const shardNumber = async (term) => (await summary()).starts.filter((start) => start <= term).length - 1;

/** @param {number} number */
const shard = (number) => load(`shards/${number}`, readShard);

/** @param {Uint8Array} bytes @returns {Map<string, Entry>} */
function readShard(bytes) {
  let end = bytes.indexOf(10) + 1;
  /** @type {Shard} */
  const { terms, words, grs, sizes, links } = json(bytes.subarray(0, end));
  const linked = new Map(Object.entries(links));
  return new Map(terms.map((term, place) => [term, {
    term,
    word: words[place],
    grs: grs[place],
    links: (linked.get(term) ?? []).map(([other, word, count, weight]) => ({ term: other, word, grs: count, weight })),
    postings: bytes.subarray(end, (end += sizes[place])),
  }]));
}
