// Fetching the built data. Each build has its own folder, so files of two builds are never mixed.

/** Filled by `loadSite` before any view runs. */
export const site = /** @type {Site} */ ({});

const PATIENCE_MS = 30_000;
/** @type {Map<string, Promise<any>>} */
const fetched = new Map();

/** Reads site.json, and tells whether it names another build than before. */
export async function loadSite() {
  const before = site.build;
  // Not revalidated: a server compares whole seconds, and would call a quick second build unchanged.
  Object.assign(site, await fetchJson("site.json", "no-store"));
  return site.build !== before;
}

/** One file of the build. A failure is not remembered. @param {string} name */
export function load(name) {
  const path = `data/${site.build}/${name}.json.gz`;
  const file = fetched.get(path) ?? fetchJson(path, "default");
  fetched.set(path, file);
  file.catch(() => fetched.delete(path));
  return file;
}

/** One item of a list that is stored in blocks. @param {string} list @param {number} size @param {number} at */
export async function item(list, size, at) {
  return (await load(`${list}/${Math.floor(at / size)}`))[at % size];
}

/** @param {number[]} ranks @returns {Promise<Row[]>} */
export function rows(ranks) {
  return Promise.all(ranks.map((rank) => item("rows", site.block.rows, rank)));
}

/** @param {number} from @param {number} to */
export function range(from, to) {
  return Array.from({ length: Math.max(to - from, 0) }, (_, step) => from + step);
}

/** @param {string} path @param {RequestCache} cache */
async function fetchJson(path, cache) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
  try {
    const reply = await fetch(path, { cache, signal: patience.signal });
    if (!reply.ok) throw new Error(`${path}: HTTP ${reply.status}`);
    const bytes = await reply.arrayBuffer();
    // Some hosts declare a .gz file as compressed, and the browser has then unpacked it already.
    const isPacked = new Uint8Array(bytes)[0] === 0x1f;
    const body = isPacked ? new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")) : bytes;
    return await new Response(body).json();
  } finally {
    clearTimeout(timer);
  }
}
