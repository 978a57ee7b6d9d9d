// Chooses the sentence that shows best why a GR was found, as gr_pipeline/search/sentences.py does.

import { joinBudgetHeads, piecesOf, rough, termsOf } from "./analyser.js";

const BETWEEN = /(?<=[^\s.]{4}[.?।])\s|(?<=आहे\.)\s|(?<=\|)\n|\f/;
const MOST_WORDS = 32;
const WORDS_BEFORE = 8;
const MOST_TRIED = 4;

/** The stretch with most of the words, or "". @param {string[]} texts @param {Set<string>[]} terms */
export function bestSentence(texts, terms) {
  const beginnings = terms.map((its) => [...its].map((term) => rough(term).slice(0, Math.max(term.length - 1, 3))));
  const likely = texts.flatMap((text) => text.split(BETWEEN).map((sentence, place) => {
    const plain = rough(joinBudgetHeads(sentence));
    return { sentence, isLater: Number(place > 0), words: beginnings.filter((its) => its.some((it) => plain.includes(it))).length };
  }));
  likely.sort((one, other) => other.words - one.words || other.isLater - one.isLater);
  let best = { found: 0, text: "" };
  for (const { words, sentence } of likely.slice(0, MOST_TRIED)) {
    const stretch = words > best.found ? bestStretch(sentence, terms) : best;
    if (stretch.found > best.found) best = stretch;
  }
  return best.text;
}

/** The places of the query's words that a piece of text has. @param {string} piece @param {Set<string>[]} terms */
export function wordsMatched(piece, terms) {
  const its = termsOf(joinBudgetHeads(piece));
  return terms.flatMap((wanted, place) => (its.some((term) => wanted.has(term)) ? [place] : []));
}

/** @param {string} sentence @param {Set<string>[]} terms */
function bestStretch(sentence, terms) {
  const pieces = piecesOf(sentence).filter((piece) => piece !== "|");
  const hits = pieces.map((piece) => wordsMatched(piece, terms));
  let [most, start] = [0, 0];
  for (const [first, words] of hits.entries()) {
    const begin = Math.max(Math.min(first - WORDS_BEFORE, pieces.length - MOST_WORDS), 0);
    const found = words.length && new Set(hits.slice(begin, begin + MOST_WORDS).flat()).size;
    if (found > most) [most, start] = [found, begin];
  }
  const end = start + MOST_WORDS;
  return { found: most, text: [start > 0 && "…", ...pieces.slice(start, end), end < pieces.length && "…"].filter(Boolean).join(" ") };
}
