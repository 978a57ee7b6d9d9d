// Suggests a query from the words of the archive's headings, as gr_pipeline/search/meanings.py does.

import { asUsuallyTyped, isMarathi, LETTER, termOf } from "./analyser.js";
import { entry, wordsWithInitial } from "./index.js";
import { soundingAlike } from "./meanings.js";

const RARE = 20;
const COMMONER_BY = 5;
const COMMONER_THAN_ALIKE = 20;
const SHORTEST_PART = 3;
const SLIP = 30;

/** The query with its rare words replaced by far commoner ones, or "". @param {Query} query */
export async function suggestion(query) {
  if (query.number.length) return "";
  const better = new Map();
  for (const word of query.words) {
    const { grs } = await entry(word.term);
    if (grs > RARE || word.typed.length < 3 || /^[0-9]/.test(word.typed)) continue;
    const alike = (await soundingAlike(word)).map((link) => link.grs * COMMONER_THAN_ALIKE);
    const fewest = Math.max(grs * COMMONER_BY, ...alike);
    better.set(word.typed, (await nearest(word.typed, fewest)) || (await parted(word.typed, Math.max(fewest, RARE))));
  }
  const mended = query.text.replace(new RegExp(`${LETTER}+`, "gu"), (word) => better.get(word) || word);
  return mended === query.text ? "" : asUsuallyTyped(mended);
}

/** @param {string} typed @param {number} fewest */
async function nearest(typed, fewest) {
  const [furthest, plain] = [typed.length > 5 ? 2 : 1, unjoined(typed)];
  let best = { word: "", score: 0 };
  for (const [word, grs] of await wordsWithInitial(typed[0])) {
    if (grs <= fewest || Math.abs(unjoined(word).length - plain.length) > furthest) continue;
    const edits = distance(plain, unjoined(word));
    if (edits <= furthest && grs / SLIP ** edits > best.score) best = { word, score: grs / SLIP ** edits };
  }
  return best.word;
}

/** Two common Marathi words that make it up, or "". @param {string} typed @param {number} fewest */
async function parted(typed, fewest) {
  if (!isMarathi(typed)) return "";
  for (const [first, grs] of await wordsWithInitial(typed[0])) {
    const rest = typed.slice(first.length);
    const isLikely = grs > fewest && typed.startsWith(first) && rest.length >= SHORTEST_PART;
    if (isLikely && (await entry(termOf(rest))).grs > fewest) return `${first} ${rest}`;
  }
  return "";
}

/** Without viramas, so that a missing half letter is one slip and not two. @param {string} word */
const unjoined = (word) => word.replaceAll("\u094d", "");

/** How many letters must be added, dropped, changed or swapped. @param {string} one @param {string} other */
function distance(one, other) {
  const table = Array.from({ length: one.length + 1 }, (_, row) => [row]);
  table[0] = Array.from({ length: other.length + 1 }, (_, column) => column);
  for (let row = 1; row <= one.length; row++) {
    for (let column = 1; column <= other.length; column++) {
      const isSwap = row > 1 && column > 1 && one[row - 1] === other[column - 2] && one[row - 2] === other[column - 1];
      table[row][column] = Math.min(
        table[row - 1][column] + 1,
        table[row][column - 1] + 1,
        table[row - 1][column - 1] + Number(one[row - 1] !== other[column - 1]),
        isSwap ? table[row - 2][column - 2] + 1 : Infinity,
      );
    }
  }
  return table[one.length][other.length];
}
