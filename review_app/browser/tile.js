// A pair as a tile, in Grid and in Groups.

import { button, days, el, history, isShown, joined, picture, shortName, verdictButtons } from "./elements.js";

export class Tile {
  constructor(board, pair, choose, loading) {
    const pictures = (this.pictures = pair.images.map((image) => picture(image, "small", { loading })));
    const onChoice = (verdict) => (this.isShown ? choose(verdict) : board.say("Ignored: both images of a tile must be on screen.", "refused"));
    const said = history(pair, board.reviewer);
    const survivor = !pair.is_contradicted && (board.chosenIn(pair) || pair.survivor.digest);
    const isStored = pair.status === "duplicate" && survivor === pair.survivor.digest;
    const kept = (image) => image.digest === survivor && !image.is_excluded && el("span", { class: "label kept" }, isStored ? "Kept" : "To be kept");
    const settle = pair.status === "disputed" && !board.settles && button("Settle", "", () => board.open(pair, "Disputes"));
    this.choices = verdictButtons(onChoice, false);
    this.root = el("div", { "data-pair": pair.images.map(({ digest }) => digest).join(" "), "data-changed": board.hasChanged(pair) },
      el("div", { class: "both", onclick: () => board.open(pair) }, pair.images.map((image, index) =>
        el("div", { title: `${image.source}: ${image.file}` }, pictures[index], kept(image), el("small", { class: "label" }, shortName(image))))),
      el("div", { class: "about" },
        el("small", { class: said ? "history" : "", title: [said, days(pair), pair.relation].filter(Boolean).join("\n") }, said || joined(pair.score.toFixed(2), pair.relation)),
        settle || button("Open", "", () => board.open(pair), { title: "Open this pair in Pairs" })),
      el("div", { class: "choices" }, this.choices));
  }

  get isShown() {
    return this.pictures.every(isShown);
  }

  mark(verdict) {
    this.root.className = `tile ${verdict}`;
    for (const choice of this.choices) choice.setAttribute("aria-pressed", choice.className === verdict);
    return this;
  }
}
