// A page of pairs, confirmed together.

import { VERDICTS, button, el, number } from "./elements.js";
import { finished } from "./finished.js";
import { Tile } from "./tile.js";

export function gridView(board, screen) {
  const { pairs } = screen;
  if (!pairs.length) return finished(board, screen);
  const marks = board.marks.grid;
  // A tile starts marked only in a list of pairs that have that outcome already. Doubted and disputed ones have none.
  const listed = board.filters.status === "accepted" ? "duplicate" : board.filters.status;
  const ownMark = (pair) => marks.get(pair.key.join())?.verdict;
  const verdictOf = (pair) => ownMark(pair) ?? (pair.status === listed && listed in VERDICTS ? listed : "");
  const toggle = (pair) => (verdict) => mark([pair], verdict === ownMark(pair) ? null : verdict);
  const tiles = new Map(pairs.map((pair) => [pair, new Tile(board, pair, toggle(pair))]));
  const markable = () => pairs.filter((pair) => tiles.get(pair).isShown);
  const confirm = button("Confirm", "C", () => {
    const marked = markable().filter(verdictOf).map((pair) => ({ key: pair.key, seen: pair.seen, verdict: verdictOf(pair), keep: board.chosenIn(pair) }));
    if (marked.length || board.waiting) board.act({ kind: "judge", marks: marked, settles: board.settles });
    else board.say(`Not saved: ${markable().length ? "no tile is marked" : "the images can't be shown"}.`, "refused");
  }, { class: "confirm" });

  function mark(chosen, verdict) {
    for (const pair of chosen) {
      if (verdict) marks.set(pair.key.join(), { verdict, keep: board.chosenIn(pair) });
      else marks.delete(pair.key.join());
    }
    if (!board.unsaved) board.say("Not saved yet: C saves the marked tiles.");
    draw();
  }

  function draw() {
    for (const [pair, tile] of tiles) tile.mark(tile.isShown ? verdictOf(pair) : "");
    confirm.firstChild.textContent = `Confirm ${markable().filter(verdictOf).length} of ${pairs.length}`;
  }

  draw();
  board.onDrawn = draw;
  const rest = Object.entries(VERDICTS).map(([verdict, label]) =>
    button(label, "", () => mark(markable().filter((pair) => !verdictOf(pair)), verdict), { "aria-label": `Mark the rest as ${label.toLowerCase()}` }));
  return [
    el("div", { class: "rest" }, `${number(screen.left)} in this queue.`, board.settles && " Your verdicts replace theirs.",
      el("span", {}, "Mark the rest as", rest)),
    el("div", { class: "tiles" }, [...tiles.values()].map(({ root }) => root)),
    board.actions(pairs, confirm),
  ];
}
