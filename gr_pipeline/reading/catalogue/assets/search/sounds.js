// A key that a word has in both scripts, as in gr_pipeline/search/analyser.py.

import { replaced } from "./analyser.js";

const IN_LATIN = {
  k: "कख", g: "गघ", C: "चछ", j: "जझ", t: "टठतथ", d: "डढदध", n: "णनङञं", p: "प", f: "फ",
  b: "बभ", m: "म", y: "य", r: "र", l: "लळ", v: "व", s: "शषस", H: "ह", ru: "ृऋ",
  a: "अआाॅ", i: "इईिी", u: "उऊुू", e: "एे", ai: "ऐै", o: "ओोॉ", au: "औौ", "": "़्",
};
const LETTERS = new Map(Object.entries(IN_LATIN).flatMap(([latin, letters]) => [...letters].map((it) => [it, latin])));
/** @type {[RegExp, string][]} */
const AFTER = [
  [/tion/g, "san"], [/ch/g, "C"], [/ph/g, "f"], [/ce/g, "se"], [/ci/g, "si"], [/c/g, "k"], [/q/g, "k"],
  [/x/g, "ks"], [/w/g, "v"], [/z/g, "j"], [/ee/g, "i"], [/oo/g, "u"], [/ou/g, "u"], [/ai/g, "e"], [/mb/g, "nb"], [/mp/g, "np"],
  [/(?<=[kgCjtdbs])h/g, ""], [/(?<=.)a/g, ""],
];
const LATIN_ENDING = /(?<=...[aeiu])n?(?:chya|ch[aie]|sathi|babat|madhye|madhil|til|nna|na|ne|ni|la|var|t)$/;

/** @param {string} word */
export function soundOf(word) {
  const letters = [...word.replaceAll("ज्ञ", "dny").replaceAll("अॉ", "o")];
  const latin = replaced(letters.map((letter) => LETTERS.get(letter) ?? letter).join(""), AFTER).toLowerCase();
  return latin.replace(/(.)(?=\1)/g, "").replace(/(?<=.)[eiouy]+$/, "");
}

/** @param {string} word */
export const withoutEnding = (word) => word.replace(LATIN_ENDING, "");
