// Words in quotes. The index does not say where a word stands, so the GRs that have them all are read.

import { rows, site } from "./data.js";
import { compounds, fold, WORD_CHARACTER } from "./words.js";

const FILES_A_ROUND = 32; // of rows; this keeps a first visit within its 400 KB
const GAP = `(?:(?!${WORD_CHARACTER}).)`;

/** The folded query in stretches. Every second one is in quotes. @param {string} query */
export const stretches = (query) => fold(query).split(/"([^"]*)"/);

/** @param {string} query */
const phrasesOf = (query) => stretches(query).flatMap((stretch, position) => (position % 2 ? pattern(stretch) : []));

/** @param {string} query */
export const hasPhrase = (query) => phrasesOf(query).length > 0;

/**
 * Those GRs that have every phrase, as far as `rounds` of reading go, and how many were not read.
 * @param {string} query @param {number[]} ranks @param {number} rounds
 */
export async function withPhrases(query, ranks, rounds = 1) {
  const phrases = phrasesOf(query);
  if (!phrases.length) return { ranks, unread: 0 };
  const found = [];
  let left = ranks;
  for (let round = 0; round < rounds && left.length; round++) {
    const files = [...new Set(left.map(fileOf))];
    const next = left.filter((rank) => fileOf(rank) < (files[FILES_A_ROUND] ?? Infinity));
    const fields = (await rows(next)).map((row) => [row.title, row.subject ?? "", row.number ?? ""].map(fold));
    found.push(...next.filter((_, at) => phrases.every((phrase) => fields[at].some((text) => phrase.test(text)))));
    left = left.slice(next.length);
  }
  return { ranks: found, unread: left.length };
}

/** @param {number} rank */
const fileOf = (rank) => Math.floor(rank / site.block.rows);

/** As in gr_pipeline/reading/query.py. One plain word needs none: the index finds it whole. @param {string} text */
function pattern(text) {
  const words = compounds(text);
  if (words.flatMap(({ parts }) => parts).length < 2) return [];
  const spelt = words.flatMap(({ parts }) =>
    (/[0-9]/.test(parts.join("")) ? parts : parts.map((part) => [...part].join("-?")).join(`${GAP}*`)));
  return [new RegExp(`(?<!${WORD_CHARACTER})${spelt.join(`${GAP}+`)}(?!${WORD_CHARACTER})`, "u")];
}
