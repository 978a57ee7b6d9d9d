// Whether the archive is up to date, by the reader's own clock: an archive that has stalled builds no site.

import { site } from "./data.js";
import { day, t } from "./language.js";

const DAY_MS = 86_400_000;

/** For each of the three days that tell, its age and any warning. */
export function signs() {
  const now = new Date();
  const today = Date.UTC(now.getFullYear(), now.getMonth(), now.getDate());
  return /** @type {const} */ (["newest", "checked", "crawled"]).map((name) => {
    const { day: on, old_after: oldAfter } = site.freshness[name];
    if (!on) return { name, on, age: 0, warning: t(`${name}Missing`) };
    const age = Math.max((today - Date.parse(on)) / DAY_MS, 0);
    return { name, on, age, warning: age > oldAfter ? t(`${name}Old`, { day: day(on) }) : "" };
  });
}

/** Why new GRs may be missing, or "". */
export const whyBehind = () => signs().find(({ name, warning }) => name !== "crawled" && warning)?.warning ?? "";

/** Why withdrawals and corrections may be missing, or "". */
export const whyUnchecked = () => signs().find(({ name }) => name === "crawled")?.warning ?? "";
