// One image as a tile, in the grid and under an opened image.

import { el, joined, number, picture, shortName } from "./elements.js";

export const nameOf = ({ source, file }) => [source, file];
export const signed = (error) => `${error < 0 ? "−" : "+"}${Math.abs(error).toFixed(2)}`;

export function framed(tile, size, attributes) {
  return tile.digest ? picture(tile, size, attributes) : el("p", { class: "missing" }, tile.fate === "no image" ? "No file" : "Unreadable");
}

export function imageTile(tile, open, loading) {
  const { score, prediction, error, fate, split, flags, remark } = tile;
  const isKept = fate === "kept";
  const predicted = prediction && `pred. ${prediction.mem.toFixed(2)}${error === null ? "" : ` (${signed(error)})`}`;
  const badges = joined(!isKept && fate, split === "test" && split, flags, !remark && prediction?.trained_on && "trained on");
  const title = [`${tile.source}: ${tile.file}`, joined(tile.category, split, !isKept && `Removed: ${fate}`)].join("\n");
  return el("button", { class: "image-tile", "data-file": tile.file, "data-fate": fate, title, onclick: ({ detail }) => detail <= 1 && open() },
    el("span", { class: "frame" }, framed(tile, "small", { loading }), badges && el("span", { class: isKept ? "label" : "label removed" }, badges)),
    el("small", {}, remark ? el("b", {}, remark) : [score && el("b", {}, `${score} `), predicted || shortName(tile)]));
}

export function jobLine({ label, done, total, error }, meanwhile = "") {
  return error ? el("p", { class: "job failed", role: "alert" }, `${label} failed. ${error}`)
    : el("p", { class: "job" }, el("progress", { value: done, max: total }), ` ${label}: ${number(done)} of ${number(total)}. ${meanwhile}`);
}
