// One pair at a time.

import { button, counted, days, el, facts, fill, history, joined, number, preloaded, verdictButtons } from "./elements.js";
import { finished } from "./finished.js";
import { Viewer } from "./viewer.js";

const NEXT_COMPARISON = { difference: "overlay", overlay: "beside" };
const ZOOM_STEP = 1.6;

export function pairView(board, screen) {
  const [pair] = screen.pairs;
  if (!pair) return finished(board, screen);
  const viewer = new Viewer(pair);
  const captions = pair.images.map(() => el("figcaption"));
  const [remarks, differences] = [el("p", { class: "history", title: days(pair) }), el("span", { class: "differences" })];
  const chosen = () => board.chosenIn(pair);

  function drawChoice() {
    const survivor = pair.images.find(({ digest }) => digest === chosen()) ?? pair.survivor;
    pair.images.forEach((image, index) => fill(captions[index],
      el("div", {}, el("small", {}, el("b", {}, `${"AB"[index]}: ${image.source}`), ` · ${facts(image)}`), el("small", { title: image.file }, image.file)),
      keepButton(pair, image, "AB"[index], survivor, chosen(), () => choose(image))));
    remarks.textContent = joined(history(pair, board.reviewer),
      pair.status === "disputed" && (board.settles ? "Your verdict replaces these" : "Settle it under Disputes"),
      pair.is_contradicted && "In a contradiction, so all are kept: see Groups",
      !pair.key.includes(survivor.digest) && `As duplicates, both give way to ${survivor.file} in ${survivor.source}`);
  }

  function choose(image) {
    if (!pair.choices.includes(image.digest)) return board.say(`Ignored: ${whyNotKept(image)}.`, "refused");
    board.marks.pair.set(pair.key.join(), { keep: image.digest });
    if (!board.unsaved) board.say("Not saved yet: D saves this choice with the verdict.");
    drawChoice();
  }

  function judge(verdict) {
    if (!board.waiting && !viewer.isShown) return board.say("Not saved: both images must be on screen. N skips the pair.", "refused");
    board.act({ kind: "judge", marks: [{ key: pair.key, seen: pair.seen, verdict, keep: chosen() }], settles: board.settles });
  }

  drawChoice();
  board.onDrawn = () => {
    viewer.draw();
    if (viewer.isShown && viewer.isAligned) markDifferences(pair, viewer, differences);
    board.preloaded = preloaded(screen.upcoming.flat(), "large");
  };
  const evidence = joined(`${number(screen.left)} in this queue`, `Score ${pair.score.toFixed(2)}`,
    viewer.isAligned && `B covers ${Math.round(100 * pair.overlap)}% of A`,
    pair.similarity !== null && `similarity ${pair.similarity.toFixed(2)}, hash distance ${pair.hash_distance}`);
  return [
    el("h2", { title: pair.relation }, pair.relation),
    el("div", { class: "evidence" }, el("small", { title: evidence }, differences, evidence), viewButtons(board, viewer)),
    remarks,
    el("div", { class: "pair", "data-pair": pair.images.map(({ digest }) => digest).join(" ") },
      viewer.panes.map(({ root }, index) => el("figure", { class: "side" }, root, captions[index]))),
    board.actions([pair], verdictButtons(judge)),
  ];
}

const whyNotKept = (image) => (image.is_excluded ? "this image is excluded" : "a copy with a score is always kept over one without");

// Only what is stored looks stored.
function keepButton(pair, image, letter, survivor, chosen, choose) {
  const survives = survivor.digest === image.digest && !image.is_excluded;
  const isStored = pair.status === "duplicate" && !pair.is_contradicted && pair.survivor.digest === image.digest && (pair.is_chosen || !chosen);
  const [state, label] = !survives ? ["", "Keep this"] : isStored ? ["stored", "Kept"] : chosen ? ["unsaved", "Kept once you press D"] : ["rule", "Kept if duplicate"];
  const unavailable = !pair.choices.includes(image.digest) && { "aria-disabled": true, title: `Not possible: ${whyNotKept(image)}` };
  return button(label, letter, choose, { "data-keep": state, ...unavailable });
}

function viewButtons(board, viewer) {
  const toNextBox = () => (viewer.boxes.length ? viewer.zoomToNextBox() : board.say("Ignored: no difference is marked.", "refused"));
  return el("div", { class: "view-buttons" },
    button("Flip", "X", () => viewer.set({ mode: viewer.mode === "flipped" ? "unflipped" : "flipped" }), { title: "Flip between A and the aligned B" }),
    button("Difference", "O", () => viewer.set({ mode: NEXT_COMPARISON[viewer.mode] ?? "difference" }), { title: "The difference, then the overlay" }),
    button("Marks", "M", () => viewer.set({ showsMarks: !viewer.showsMarks }), { title: "Hide or show the outlines" }),
    button("To mark", "Z", toNextBox, { title: "Zoom to the next marked difference" }),
    button("", "+", () => viewer.zoomBy(ZOOM_STEP), { title: "Zoom in, as the wheel does. Drag to pan", "aria-label": "Zoom in", "data-repeats": "" }),
    button("", "-", () => viewer.zoomBy(1 / ZOOM_STEP), { title: "Zoom out", "aria-label": "Zoom out", "data-repeats": "" }),
    button("Reset", "0", () => viewer.set({ mode: "beside", zoom: null }), { title: "Both images whole, side by side" }));
}

async function markDifferences(pair, viewer, summary) {
  const boxes = await fetch(`differences/${pair.key.join("/")}`).then((response) => response.json()).catch(() => null);
  if (!boxes || !summary.isConnected) return;
  viewer.set({ boxes });
  fill(summary, boxes.length ? el("b", {}, `${counted(boxes.length, "difference")} marked`) : "Nothing to mark", " · ");
}
