// The Score view. The files stay in this tab, which sends one at a time: first for every score, then for the maps on screen.

import { post } from "./connection.js";
import { droppedFiles } from "./dropping.js";
import { button, counted, el, fill, joined, number } from "./elements.js";
import { Scored } from "./scored.js";

const MODEL_FAILED = 503;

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
    document.addEventListener("drop", (event) => {
      if (!this.root.isConnected) return;
      event.preventDefault();
      droppedFiles(event.dataTransfer, (name) => this.isImage(name), this.limits.files)
        .then((files) => this.add(files), ({ message }) => this.say(`None was added, as a part of the folder can't be read. ${message}`, true));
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
  async add(files) {
    const images = files.filter(({ name }) => !name.includes("/") || this.isImage(name));
    const fresh = [];
    for (const image of images) if (!(await this.has(image))) fresh.push(image);
    fresh.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    if (this.cards.length + fresh.length > this.limits.files) {
      return this.say(`None was added: the limit is ${counted(this.limits.files, "image")}. Clear these, or use vitmem predict, which has no limit.`, true);
    }
    this.say(joined(!files.length && "No file was dropped", files.length > images.length && `Left out ${counted(files.length - images.length, "other file")}`,
      images.length > fresh.length && `${counted(images.length - fresh.length, "image")} already here`), !fresh.length);
    for (const { file, name } of fresh) {
      const card = new Scored(file, name);
      if (!this.fits(file)) card.refuse(`larger than the limit of ${this.limits.megabytes} MB`);
      this.cards.push(card);
      this.list.append(card.root);
      this.watcher.observe(card.root);
    }
    this.draw();
    this.work();
  }

  fits(file) {
    return file.size <= this.limits.megabytes * 1e6;
  }

  async has(image) {
    const namesakes = this.fits(image.file) ? this.cards.filter(({ name }) => name === image.name) : [];
    return (await Promise.all(namesakes.map((card) => card.holds(image.file)))).includes(true);
  }

  say(text, isRefusal) {
    this.notice.textContent = text;
    this.notice.dataset.tone = isRefusal ? "refused" : "";
  }

  forget() {
    this.cards.splice(0).forEach(({ root }) => root.remove());
    this.watcher.disconnect();
    this.onScreen.clear();
    this.say("");
    this.draw();
  }

  async work() {
    if (this.isWorking || !this.trouble.hidden) return;
    this.isWorking = true;
    let card;
    try {
      this.scoresAre ??= await (await post("model/load")).text();
      this.draw();
      while ((card = this.next())) {
        await card.advance();
        this.draw();
      }
    } catch (trouble) {
      this.stop(trouble, card);
    }
    this.isWorking = false;
  }

  next() {
    return this.cards.find((card) => !card.isDone) ?? this.cards.find((card) => !card.hasMap && !card.problem && this.onScreen.has(card.root));
  }

  // One file that is too much for the model must not stand in the way of the others.
  stop({ message, status }, card) {
    const again = () => {
      this.trouble.hidden = true;
      this.draw();
      this.work();
    };
    const without = () => {
      card.refuse("the model stopped on it");
      again();
    };
    fill(this.trouble, `${message} `, button("Try again", "", again), card && status === MODEL_FAILED && [" ", button(`Skip ${card.name}`, "", without)]).hidden = false;
    this.draw();
  }

  draw() {
    const [count, done, scored] = [this.cards, this.cards.filter((card) => card.isDone), this.cards.filter((card) => card.result)].map(({ length }) => length);
    fill(this.about, el("b", {}, `Model: ${this.model}. `), this.scoresAre ?? (this.trouble.hidden ? "Loading it, which can take a few minutes the first time…" : "It is not loaded."),
      scored > 0 && " In a map, red parts raise the score and blue parts lower it.");
    this.progress.textContent = count ? `${number(scored)} of ${counted(count, "image")} scored` : "";
    this.invitation.hidden = count > 0;
    this.list.hidden = this.clear.disabled = !count;
    this.download.disabled = !scored || done < count; // a part would pass for the whole
  }

  async save() {
    const rows = this.cards.map(({ name, result, problem }) => (result ? { file: name, ...result } : { file: name, problem }));
    const href = URL.createObjectURL(await (await post("model/table", JSON.stringify(rows))).blob());
    el("a", { href, download: "scores.csv" }).click();
  }
}

export default new Scoring();
