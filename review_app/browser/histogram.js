// The scores under the other filters. A click on a bar, or a drag over several, chooses their range.

import { counted, el, fill } from "./elements.js";

const LABELS = 8;

export class Histogram {
  constructor(choose) {
    this.choose = choose;
    this.bars = el("div", { class: "bars", role: "img", "aria-label": "Histogram of the scores" });
    this.ends = ["Scores from", "Scores up to"].map((label) => el("input", { type: "number", "aria-label": label, onchange: () => this.typed() }));
    this.scale = el("small");
    this.range = el("div", { class: "range" }, el("span", {}, "Score ", this.ends[0], " to ", this.ends[1]), this.scale);
    this.root = el("div", { class: "histogram" }, this.bars, this.range);
    addEventListener("pointerup", () => this.release());
  }

  typed() {
    const ends = this.ends.map(({ valueAsNumber }) => (Number.isNaN(valueAsNumber) ? null : valueAsNumber));
    this.choose(ends.includes(null) ? ends : ends.sort((a, b) => a - b));
  }

  drag(bar) {
    this.dragged = [Math.min(this.anchor.low, bar.low), Math.max(this.anchor.high, bar.high)];
    this.highlight(this.dragged);
  }

  release() {
    if (this.anchor) this.choose(this.dragged.join() === this.scores.join() ? [null, null] : this.dragged);
    this.anchor = null;
  }

  highlight([low, high]) {
    this.shown.forEach((bar, index) => this.bars.children[index].toggleAttribute("data-outside", bar.high < (low ?? -Infinity) || bar.low > (high ?? Infinity)));
  }

  draw({ histogram, decimals, scales }, scores) {
    Object.assign(this, { shown: histogram, scores });
    const tallest = Math.max(...histogram.map(({ count }) => count));
    const width = histogram[1]?.low - histogram[0]?.low || 1;
    const every = [1, 2, 5, 10].find((step) => histogram.length / step <= LABELS + 4) ?? 10;
    fill(this.bars, histogram.map((bar) => el("div", {
      title: `${bar.low.toFixed(decimals)} to ${bar.high.toFixed(decimals)}: ${counted(bar.count, "image")}`,
      onpointerdown: () => this.drag((this.anchor = bar)),
      onpointerenter: () => this.anchor && this.drag(bar),
    }, el("i", { style: `height: ${bar.count && Math.max(100 * bar.count / tallest, 4)}%` }),
    (histogram.length === 1 || Math.round(bar.low / width) % every === 0) && el("span", {}, String(bar.low)))),
    !histogram.length && el("p", {}, scales.length ? `These scores are on ${scales.length} scales. Choose one to see its histogram.` : "These images have no scores."));
    this.highlight(scores);
    this.scale.textContent = scales.length ? `Scale: ${scales.join(", ")}` : "";
    this.ends.forEach((field, end) => {
      field.step = 10 ** -decimals;
      if (!field.matches(":focus")) field.value = scores[end] ?? "";
    });
  }
}
