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
  Object.assign(site, json(await fetchBytes("site.json", "no-store")));
  return site.build !== before;
}

/**
 * A file, unpacked and then given to `read`. A failure is not remembered.
 * @template T @param {string} path @param {(bytes: Uint8Array) => T} read @returns {Promise<T>}
 */
export function loadFile(path, read) {
  const file = fetched.get(path) ?? fetchBytes(path, "default").then(read);
  fetched.set(path, file);
  file.catch(() => fetched.delete(path));
  return file;
}

/** One JSON file of the build. @param {string} name */
export const load = (name) => loadFile(`data/${site.build}/${name}.json.gz`, json);

/** @param {Uint8Array} bytes */
export const json = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

/** One item of a list that is stored in blocks. @param {string} list @param {number} size @param {number} at */
export async function item(list, size, at) {
  return (await load(`${list}/${Math.floor(at / size)}`))[at % size];
}

/** @param {number} from @param {number} to */
export function range(from, to) {
  return Array.from({ length: Math.max(to - from, 0) }, (_, step) => from + step);
}

/** @param {string} path @param {RequestCache} cache */
async function fetchBytes(path, cache) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
  try {
    const reply = await fetch(path, { cache, signal: patience.signal });
    if (!reply.ok) throw new Error(`${path}: HTTP ${reply.status}`);
    const bytes = await reply.arrayBuffer();
    // Some hosts declare a .gz file as compressed, and the browser has then unpacked it already.
    const isPacked = new Uint8Array(bytes)[0] === 0x1f;
    const body = isPacked ? new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")) : bytes;
    return new Uint8Array(await new Response(body).arrayBuffer());
  } finally {
    clearTimeout(timer);
  }
}
