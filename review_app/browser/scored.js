// One file of the Score view, with its score and its map.

import { Trouble, post } from "./connection.js";
import { el, fill, joined, predictionFacts } from "./elements.js";

const UNREADABLE = 422;
const REFUSED = [413, UNREADABLE]; // for this file alone

export class Scored {
  constructor(file, name) {
    Object.assign(this, { file, name });
    this.frames = ["Waiting", "Map"].map((text) => el("span", { class: "frame" }, el("p", { class: "missing" }, text)));
    this.caption = el("div", { class: "result" });
    this.root = el("figure", { class: "scored", "data-file": name },
      el("button", { class: "both", "aria-label": `Enlarge ${name}`, onclick: () => this.result && this.enlarge() }, this.frames),
      el("small", { title: name }, name), this.caption);
  }

  get isDone() {
    return Boolean(this.result || this.problem);
  }

  // Its score, or else its map. Trouble that is not about this file alone is thrown on.
  async advance() {
    try {
      await (this.result ? this.map() : this.score());
    } catch (trouble) {
      if (!REFUSED.includes(trouble.status)) throw trouble;
      this.refuse(trouble.message);
    }
  }

  async send(task) {
    const content = await this.file.arrayBuffer().catch(() => {
      throw new Trouble("it has moved or changed since it was added", UNREADABLE);
    });
    return (await post(`model/${task}`, content)).json();
  }

  async score() {
    const { preview, ...result } = await this.send("score");
    const { mem, trained_on, unlike_training } = result.prediction;
    this.result = result;
    fill(this.frames[0], el("img", { src: preview, alt: this.name }));
    fill(this.frames[1], el("p", { class: "missing" }, "Its map follows"));
    fill(this.caption, el("b", {}, mem.toFixed(2)), el("span", { class: trained_on || unlike_training ? "caution" : "" }, joined(predictionFacts(result.prediction))));
  }

  async map() {
    const { picture, limit } = await this.send("map");
    this.hasMap = true;
    fill(this.frames[1], el("img", { src: picture, alt: `Map of ${this.name}` }), el("span", { class: "label" }, `Fullest colour: ±${limit.toPrecision(2)}`));
  }

  refuse(problem) {
    this.problem = problem;
    if (this.result) return fill(this.frames[1], el("p", { class: "missing" }, `No map: ${problem}.`));
    this.frames.forEach((frame) => fill(frame));
    fill(this.caption, el("span", { class: "caution" }, `No score: ${problem}.`));
  }

  enlarge() {
    this.root.toggleAttribute("data-large");
    this.root.scrollIntoView({ block: "start" });
  }

  // Two folders' files can agree in name, size and date, and still be other images.
  async holds(file) {
    if (file.size !== this.file.size) return false;
    const [own, other] = await Promise.all([this.file, file].map((one) => one.arrayBuffer().then((content) => new Uint8Array(content), () => null)));
    return Boolean(own && other) && own.every((byte, index) => byte === other[index]);
  }
}
