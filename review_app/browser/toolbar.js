// The reviewer's name, the progress and the filters. The fields are made once, so that a reply never interrupts typing.

import { button, counted, el, fill, joined, number, offer } from "./elements.js";

function onChange(act) {
  return ({ target }) => {
    act(target.value);
    if (target.matches("select")) target.blur();
  };
}

export class Toolbar {
  constructor(board) {
    this.board = board;
    this.name = el("input", { type: "text", maxlength: 40, onchange: onChange((name) => board.rename(name)) });
    this.progress = el("span", { class: "progress" });
    this.status = el("select", { "aria-label": "Status", onchange: onChange((status) => board.filter({ status })) });
    this.sources = el("select", { "aria-label": "Sources", onchange: onChange((pair) => board.filter({ sources: JSON.parse(pair) })) });
    this.scores = ["Lowest score", "Highest score"].map((label) =>
      el("input", { type: "number", min: 0, max: 1, step: 0.01, "aria-label": label, onchange: () => this.filterScores() }));
    this.filters = el("div", { class: "filters" }, this.status, this.sources, "Score", this.scores[0], "to", this.scores[1]);
    this.namesakes = el("div", { class: "namesakes" });
    this.root = el("div", { class: "toolbar" }, el("div", { class: "who" }, this.progress, el("label", {}, "Reviewer", this.name)), this.namesakes, this.filters);
  }

  filterScores() {
    const scores = this.scores.map(({ valueAsNumber }, end) => (Number.isNaN(valueAsNumber) ? end : valueAsNumber));
    this.board.filter({ scores: scores.sort((a, b) => a - b) });
  }

  draw() {
    const { reviewer, reply, filters, statuses, hasFilters } = this.board;
    const sourcePairs = [[], ...(reply?.source_pairs ?? []), filters.sources]; // the chosen pair may have gone since
    this.filters.hidden = !hasFilters || !reviewer;
    offer(this.status, Object.entries(statuses));
    offer(this.sources, [...new Map(sourcePairs.map((pair) => [JSON.stringify(pair), pair.join(" and ") || "All sources"]))]);
    const values = [[this.name, reviewer?.name ?? ""], [this.status, filters.status], [this.sources, JSON.stringify(filters.sources)],
      ...this.scores.map((field, end) => [field, filters.scores[end].toFixed(2)])];
    for (const [field, value] of values) if (!field.matches("input:focus")) field.value = value;
    if (reply) this.showProgress(reply.progress);
    const namesakes = reply?.namesakes ?? [];
    fill(this.namesakes, namesakes.length > 0 && ["This name has verdicts from elsewhere. You count as another reviewer, unless they are yours:",
      namesakes.map(({ id, label, last_day }) => button(`I am ${label}, last here on ${last_day}`, "", () => this.board.rename(reviewer.name, id)))]);
  }

  showProgress({ judged, open, disputed, contradictions }) {
    const troubles = joined(disputed && `${number(disputed)} disputed`, contradictions && counted(contradictions, "contradiction"));
    fill(this.progress, `${number(judged)} judged, ${number(open)} left`, troubles && el("b", {}, troubles));
  }
}
