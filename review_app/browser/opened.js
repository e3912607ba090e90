// One image, large: what is known of it, the images around it, and what a reviewer can do with it.

import { get } from "./connection.js";
import { address, author, button, el, fill, history, isShown, joined, number, predictionFacts, verdictButtons } from "./elements.js";
import { framed, imageTile, jobLine, nameOf, signed } from "./image_tile.js";

let typedReason = ""; // it stays for the next image, and through a refusal

export function openedView(board, { opened, around, reasons }, pin) {
  const { tile, compared, linked } = opened;
  const pictures = [tile, compared].filter(Boolean).map((shown) => [shown, framed(shown, "large")]);
  const onScreen = (act) => (...given) => (board.waiting || pictures.every(([, picture]) => isShown(picture))
    ? act(...given) : board.say(`Not saved: ${compared ? "both images" : "the image"} must be on screen.`, "refused"));
  const step = (side, label, key) => button(label, key, () => board.browse((shown) => (shown.around[side] ? { opened: shown.around[side], compared: [] } : {})),
    { disabled: !around[side] });
  const compare = (other) => imageTile(other, () => board.browse({ compared: nameOf(other) }), "lazy");
  const similar = el("div", { class: "strip" });
  if (tile.digest) board.onDrawn = () => showSimilar(tile.digest, similar, compare);
  return [
    el("div", { class: "heading" },
      compared ? button("Back to the image", "Esc", () => board.browse({ compared: [] })) : button("All images", "Esc", () => board.browse({ opened: [] })),
      el("h2", { title: tile.file }, tile.file), step(0, "Previous", "←"), step(1, "Next", "→")),
    el("div", { class: "opened", "data-file": tile.file },
      pictures.map(([shown, picture]) => el("figure", {},
        el("a", { class: "frame", target: "_blank", href: shown.digest ? address(shown.digest, "full") : undefined, title: "Open at full size" }, picture),
        compared && el("small", {}, el("b", {}, shown.source), ` ${joined(shown.file, shown.score, shown.split, shown.fate === "kept" ? "kept" : `removed: ${shown.fate}`)}`))),
      !compared && el("aside", {},
        el("p", { class: tile.fate === "kept" ? "explanation" : "explanation removed" }, opened.explanation),
        tile.digest && (opened.exclusions.length ? restoring : excluding)(board, opened, onScreen, reasons),
        el("dl", {}, facts(opened).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)])))),
    el("div", { class: "strips" },
      linked.length > 0 && el("div", { class: "linked" }, el("small", {}, "Its copies and pairs"), el("div", { class: "strip" }, linked.map(compare))),
      tile.digest && el("div", { class: "similar" }, el("small", {}, "Most like it. Click one to compare the two"), similar)),
    board.actions([], compared ? pairing(board, opened, onScreen) : tile.digest && button("Compare with any image", "C", () => pin(tile))),
  ];
}

function facts({ facts, tile: { prediction, error } }) {
  if (!prediction) return facts;
  const predicted = [["Predicted", joined(prediction.mem.toFixed(2), predictionFacts(prediction))], ...(error === null ? [] : [["Error", signed(error)]])];
  return facts.toSpliced(1, 0, ...predicted);
}

// The server waits a moment before it says that it is still at work.
async function showSimilar(digest, strip, compare) {
  try {
    while (strip.isConnected) {
      const { tiles, job } = await (await get(`similar/${digest}`)).json();
      fill(strip, job ? jobLine(job) : tiles.length ? tiles.map(compare) : el("p", { class: "job" }, "There is no other image to compare it with."));
      if (!job || job.error) return;
    }
  } catch ({ message }) {
    fill(strip, el("p", { class: "job failed" }, message));
  }
}

// The image, and its copies if their box is ticked.
function subjects({ tile, seen, copies_seen }, isTicked) {
  const count = Object.keys(copies_seen).length;
  const box = el("input", { type: "checkbox", checked: isTicked, onchange: ({ target }) => target.blur() });
  return {
    choice: count > 0 && el("label", {}, box, count === 1 ? "Its copy too" : `Its ${number(count)} copies too`),
    seen: () => ({ [tile.digest]: seen, ...(box.checked && copies_seen) }),
  };
}

function excluding(board, opened, onScreen, reasons) {
  const { choice, seen } = subjects(opened, opened.tile.fate === "kept"); // or a copy would take its place
  const reason = el("input", { type: "text", list: "reasons", maxlength: 200, value: typedReason, placeholder: "Reason for excluding it", "aria-label": "Reason",
    oninput: () => (typedReason = reason.value),
    onkeydown: (event) => (event.key === "Enter" && !event.isComposing ? exclude() : event.key === "Escape" && reason.blur()) });
  const ask = () => {
    reason.focus();
    reason.select();
    board.say("Not saved yet: give the reason, and press Enter.");
  };
  const exclude = onScreen(() => (reason.value.trim() ? board.act({ kind: "exclude", seen: seen(), reason: reason.value }) : ask()));
  return el("div", { class: "exclusion" }, reason, el("datalist", { id: "reasons" }, reasons.map((value) => el("option", { value }))),
    button("Exclude", "E", (event) => (event.detail ? exclude() : ask())), choice);
}

function restoring(board, opened, onScreen) {
  const { choice, seen } = subjects(opened, true);
  const who = opened.exclusions.map((entry) => `${author(entry, board.reviewer)} on ${entry.time.slice(0, 10)}`);
  return el("div", { class: "exclusion" }, el("span", {}, `Excluded by ${who.join(", and ")}`),
    button("Restore", "R", onScreen(() => board.act({ kind: "restore", seen: seen() }))), choice);
}

function pairing(board, { tile, compared, pair }, onScreen) {
  const open = button("Open the right one", "O", () => board.browse({ opened: nameOf(compared), compared: [] }));
  if (tile.digest === compared.digest) return [el("p", { class: "history" }, "These are the same bytes, so there is nothing to judge."), open];
  const judge = onScreen((verdict) => board.act(pair ? { kind: "judge", marks: [{ key: pair.key, seen: pair.seen, verdict }] }
    : { kind: "pair", images: [tile.digest, compared.digest], verdict }));
  return [
    verdictButtons(judge),
    pair && [el("small", { class: "history" }, history(pair, board.reviewer)), button("Open in Pairs", "P", () => board.open(pair))],
    open,
  ];
}
