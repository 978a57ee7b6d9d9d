// Folding text into words, as gr_pipeline/values.py does. Both run tests/reading/folding.json.

const INVISIBLE = /[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g;
/** @type {[RegExp, string][]} */
const SAME_AS = [
  [/ß/g, "ss"], // the two cases in which lower case is not the folded case
  [/ς/g, "σ"],
  [/[\u2010\u2012-\u2015\u2212]/g, "-"],
  [/[\u2018\u2019]/g, "'"],
  [/[\u201c\u201d]/g, '"'],
  [/[\u0972\u090d]/g, "\u0905\u0945"],
  [/\u0911/g, "\u0905\u0949"],
  [/\u0931/g, "\u0930"],
];
export const WORD_CHARACTER = /[\p{L}\p{N}\u0300-\u036f\u0900-\u0963]/u.source;
const HYPHENATED = new RegExp(`${WORD_CHARACTER}+(?:-${WORD_CHARACTER}+)*`, "gu");

/** @param {string} text */
export function fold(text) {
  const lower = text.replace(INVISIBLE, "").normalize("NFKC").toLowerCase().normalize("NFC");
  const latinDigits = lower.replace(/[\u0966-\u096f]/g, (digit) => String(digit.charCodeAt(0) - 0x966));
  return SAME_AS.reduce((folded, [form, same]) => folded.replace(form, same), latinDigits);
}

/** Each word's parts between hyphens and, unless it has a digit, those parts joined. @param {string} text */
export function compounds(text) {
  return (fold(text).match(HYPHENATED) ?? []).map((word) => {
    const parts = word.split("-");
    return { parts, joined: parts.length > 1 && !/[0-9]/.test(word) ? parts.join("") : "" };
  });
}

/** @param {string} text */
export function words(text) {
  return compounds(text).flatMap(({ parts, joined }) => (joined ? [...parts, joined] : parts));
}

/** A folded word as it is usually typed. @param {string} word */
export function unfold(word) {
  return word.replace(/\u0905\u0949/g, "\u0911").replace(/\u0905\u0945/g, "\u0972");
}
