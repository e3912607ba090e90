// Who is judging. A reviewer is a name in one browser, so two people with one name are two reviewers.

import { newId } from "./elements.js";

const COOKIE = "vitmem-reviewers"; // unlike local storage, it is the same on every port
const LIFETIME = 400 * 24 * 3600; // the longest that browsers allow
const REMEMBERED = 12; // so many fit in a cookie

function known() {
  const stored = document.cookie.split("; ").find((cookie) => cookie.startsWith(`${COOKIE}=`));
  return stored ? JSON.parse(decodeURIComponent(stored.slice(COOKIE.length + 1))) : [];
}

// `suggested` is the server's name for newcomers. An `id` says that this is a reviewer whom the log already has.
export function reviewerNamed(typed, suggested, id) {
  const name = typed.trim().replace(/\s+/g, " ").normalize();
  if (!name) return null;
  const isSame = (other) => other.name.toLowerCase() === name.toLowerCase();
  const reviewer = { name, id: id ?? known().find(isSame)?.id ?? newId("r") };
  const latestFirst = [{ ...reviewer, suggested }, ...known().filter((other) => !isSame(other))].slice(0, REMEMBERED);
  document.cookie = `${COOKIE}=${encodeURIComponent(JSON.stringify(latestFirst))}; max-age=${LIFETIME}; path=/; samesite=lax`;
  return reviewer;
}

export const lastName = (suggested) => known().find((other) => other.suggested === suggested)?.name ?? suggested;
