// The Score view. The files stay in this tab, which sends one at a time: first for every score, then for the maps on screen.

import { button, counted, el, fill, joined, predictionFacts } from "./elements.js";
import { droppedFiles } from "./dropping.js";

const TROUBLES = { 0: "The app doesn't answer. Start vitmem review again.", 401: "The app has a new token. Open its new address in another tab." };
const REFUSED = [413, 422]; // for this file alone

class Trouble extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function send(path, body) {
  const response = await fetch(path, { method: "POST", body }).catch(() => ({ status: 0 }));
  if (!response.ok) throw new Trouble(TROUBLES[response.status] ?? (await response.text()), response.status);
  return response;
}

class Card {
  constructor(file, name, enlarge) {
    Object.assign(this, { file, name });
    this.frames = ["Waiting", "Map"].map((text) => el("span", { class: "frame" }, el("p", { class: "missing" }, text)));
    this.caption = el("div", { class: "result" });
    this.root = el("figure", { class: "scored", "data-file": name },
      el("button", { class: "both", "aria-label": `Enlarge ${name}`, onclick: () => this.result && enlarge(this) }, this.frames),
      el("small", { title: name }, name), this.caption);
  }

  get isDone() {
    return Boolean(this.result || this.problem);
  }

  // A file that has moved or changed since it was dropped can't be read, which is no fault of the server's.
  async content() {
    return this.file.arrayBuffer().catch(() => {
      throw new Trouble("it has moved or changed since it was added", REFUSED[1]);
    });
  }

  async score() {
    const { preview, ...result } = await (await send("model/score", await this.content())).json();
    const { mem, trained_on, unlike_training } = result.prediction;
    this.result = result;
    fill(this.frames[0], el("img", { src: preview, alt: this.name }));
    fill(this.frames[1], el("p", { class: "missing" }, "Its map follows"));
    fill(this.caption, el("b", {}, mem.toFixed(2)), el("span", { class: trained_on || unlike_training ? "caution" : "" }, joined(predictionFacts(result.prediction))));
  }

  async map() {
    const { picture, limit } = await (await send("model/map", await this.content())).json();
    this.hasMap = true;
    fill(this.frames[1], el("img", { src: picture, alt: `Map of ${this.name}` }), el("span", { class: "label" }, `Fullest colour: ±${limit.toPrecision(2)}`));
  }

  refuse(problem) {
    this.problem = problem;
    if (this.result) return fill(this.frames[1], el("p", { class: "missing" }, `No map: ${problem}.`));
    this.frames.forEach((frame) => fill(frame));
    fill(this.caption, el("span", { class: "caution" }, `No score: ${problem}.`));
  }
}

class Scoring {
  cards = [];
  onScreen = new Set();
  watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) this.onScreen[isIntersecting ? "add" : "delete"](target);
    this.work();
  });
  about = el("p", { class: "about-model" });
  trouble = el("p", { class: "job failed", role: "alert", hidden: "" });
  notice = el("span", { class: "notice", role: "status" });
  progress = el("b", { class: "total" });
  list = el("div", { class: "scores" });
  download = button("Download CSV", "", () => this.save().catch((trouble) => this.stop(trouble)));
  clear = button("Clear", "", () => this.forget());
  root = el("div", { class: "board score-view" });

  constructor() {
    document.addEventListener("dragover", (event) => this.root.isConnected && event.preventDefault());
    document.addEventListener("drop", async (event) => {
      if (!this.root.isConnected) return;
      event.preventDefault();
      this.add(await droppedFiles(event.dataTransfer, (name) => this.isImage(name), this.limits.files));
    });
  }

  mount(parent, { model, limits, suffixes }) {
    Object.assign(this, { model, limits, suffixes });
    if (this.root.parentNode === parent) return;
    parent.append(this.root);
    this.invitation = el("div", { class: "drop" }, el("b", {}, "Drop images or a folder here"),
      `Up to ${counted(limits.files, "image")} of ${limits.megabytes} MB each. They are scored on the machine that runs this app, and are not kept.`);
    fill(this.root, el("div", { class: "content" },
      el("div", { class: "controls" }, this.chooser("Choose images", {}), this.chooser("Choose a folder", { webkitdirectory: "" }),
        this.download, this.clear, this.progress, this.notice),
      this.about, this.trouble, this.invitation, this.list));
    this.draw();
    this.work();
  }

  chooser(label, attributes) {
    const input = el("input", { type: "file", multiple: "", hidden: "", "aria-label": label, ...attributes, onchange: () => {
      this.add([...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name })));
      input.value = "";
    } });
    return [input, button(label, "", () => input.click())];
  }

  isImage(name) {
    return this.suffixes.some((suffix) => name.toLowerCase().endsWith(suffix)) && !name.includes("/.");
  }

  // As for `vitmem predict`, a folder gives its images, and a file that is named by itself is tried whatever it is.
  add(files) {
    const identity = ({ file, name }) => [name, file.size, file.lastModified].join();
    const known = new Set(this.cards.map(identity));
    const images = files.filter(({ name }) => !name.includes("/") || this.isImage(name));
    const fresh = images.filter((image) => !known.has(identity(image))).sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    const isTooMany = this.cards.length + fresh.length > this.limits.files;
    this.notice.dataset.tone = isTooMany || !fresh.length ? "refused" : "";
    this.notice.textContent = isTooMany ? `None was added: the limit is ${counted(this.limits.files, "image")}. Clear these, or use vitmem predict, which has no limit.`
      : joined(!files.length && "No file was dropped", files.length > images.length && `Left out ${counted(files.length - images.length, "other file")}`,
        images.length > fresh.length && `${counted(images.length - fresh.length, "image")} already here`);
    for (const { file, name } of isTooMany ? [] : fresh) {
      const card = new Card(file, name, (card) => this.enlarge(card));
      if (file.size > this.limits.megabytes * 1e6) card.refuse(`larger than the limit of ${this.limits.megabytes} MB`);
      this.cards.push(card);
      this.list.append(card.root);
      this.watcher.observe(card.root);
    }
    this.draw();
    this.work();
  }

  forget() {
    this.cards.splice(0).forEach(({ root }) => root.remove());
    this.watcher.disconnect();
    this.notice.textContent = this.notice.dataset.tone = "";
    this.draw();
  }

  enlarge({ root }) {
    root.toggleAttribute("data-large");
    root.scrollIntoView({ block: "start" });
  }

  async work() {
    if (this.isWorking || !this.trouble.hidden) return;
    this.isWorking = true;
    try {
      this.scoresAre ??= await (await send("model/load")).text();
      for (let card; this.draw(), (card = this.next());) {
        await (card.result ? card.map() : card.score()).catch((trouble) => {
          if (!REFUSED.includes(trouble.status)) throw trouble;
          card.refuse(trouble.message);
        });
      }
    } catch (trouble) {
      this.stop(trouble);
    }
    this.isWorking = false;
  }

  next() {
    return this.cards.find((card) => !card.isDone) ?? this.cards.find((card) => !card.hasMap && !card.problem && this.onScreen.has(card.root));
  }

  stop({ message }) {
    const again = () => {
      this.trouble.hidden = true;
      this.draw();
      this.work();
    };
    fill(this.trouble, `${message} `, button("Try again", "", again)).hidden = false;
    this.draw();
  }

  draw() {
    const [count, done, scored] = [this.cards, this.cards.filter((card) => card.isDone), this.cards.filter((card) => card.result)].map(({ length }) => length);
    fill(this.about, el("b", {}, `Model: ${this.model}. `), this.scoresAre ?? (this.trouble.hidden ? "Loading it…" : "It is not loaded."),
      scored > 0 && " In a map, red parts raise the score and blue parts lower it.");
    this.progress.textContent = count ? `${scored.toLocaleString("en")} of ${counted(count, "image")} scored` : "";
    this.invitation.hidden = count > 0;
    this.list.hidden = this.clear.disabled = !count;
    this.download.disabled = !scored || done < count; // a part would pass for the whole
  }

  async save() {
    const rows = this.cards.map(({ name, result, problem }) => (result ? { file: name, ...result } : { file: name, problem }));
    const href = URL.createObjectURL(await (await send("model/table", JSON.stringify(rows))).blob());
    el("a", { href, download: "scores.csv" }).click();
  }
}

export const scoring = new Scoring();
