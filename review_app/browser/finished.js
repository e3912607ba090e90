// What Pairs, Grid and Disputes show when they have no pair, and why.

import { button, counted, el } from "./elements.js";

export function finished(board, { skipped, taken, passed }) {
  const offer = (text, label, changes) => [el("p", {}, text), button(label, "", () => board.move(changes))];
  const reasons = [
    skipped > 0 && offer(`You skipped ${counted(skipped, "pair")} here.`, "Show the skipped pairs", { with_skipped: true }),
    taken > 0 && offer(`Other reviewers have ${counted(taken, "pair")} on screen.`, "Show them here too", { with_taken: true }),
    passed > 0 && offer(`You have been through ${counted(passed, "pair")} of this list.`, "Start it again", { since: null }),
  ].filter(Boolean);
  return [el("div", { class: "message" }, reasons.length ? reasons : el("p", {}, nothingLeft(board))), board.actions([])];
}

function nothingLeft({ filters, reply }) {
  const { open, disputed, contradictions } = reply.progress;
  if (filters.status === "disputed" && !disputed) return "No reviewers disagree.";
  if (open || filters.status !== "open") return `No pair is left under these filters. ${counted(open, "pair")} in all await${open === 1 ? "s" : ""} review.`;
  if (disputed || contradictions) return `Every pair has a verdict, but some conflict. See ${disputed ? "Disputes" : "Groups"}.`;
  return "Nothing is left to review. Build the manifest under Files, or check the pairs that were accepted automatically under Grid.";
}
