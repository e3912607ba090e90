// The board: where this tab is, what it shows, and when a key counts.

import { ask, askUntilAnswered, inTurn } from "./connection.js";
import { button, el, fill, newId } from "./elements.js";
import { gridView } from "./grid.js";
import { groupsView } from "./groups.js";
import { BROWSING, imagesView, pageShape } from "./images.js";
import { pairView } from "./pair.js";
import { lastName, reviewerNamed } from "./reviewer.js";
import { Toolbar } from "./toolbar.js";

const PAGES = {
  Pairs: { view: "pair", draw: pairView, hasFilters: true },
  Grid: { view: "grid", draw: gridView, hasFilters: true },
  Groups: { view: "groups", draw: groupsView },
  Disputes: { view: "pair", draw: pairView, filters: { status: "disputed", sources: [], scores: [0, 1] } },
  Images: { view: "images", draw: imagesView },
};
const START = { since: null, with_skipped: false, with_taken: false, opened: [], showing: [], groups: [], page: 0 };
const HEARTBEAT = 2000;
const TIME_TO_NOTICE = 600; // after a refusal, so that a hasty second key doesn't land on a state that nobody has read

class Board {
  tab = newId("t");
  // This part outlasts a reload.
  kept = { filters: { status: "open", sources: [], scores: [0, 1] }, browsing: { ...BROWSING }, ...JSON.parse(sessionStorage.getItem("vitmem-board")) };
  marks = { pair: new Map(), grid: new Map() }; // not saved yet, by the pair's key
  waiting = 0;
  toolbar = new Toolbar(this);
  content = el("div", { class: "content" });
  notice = el("span", { class: "notice", role: "status" });
  root = el("div", { class: "board" }, this.toolbar.root, this.content);

  constructor() {
    document.addEventListener("keydown", (event) => this.press(event), true);
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
    addEventListener("pagehide", () => this.reviewer && ask({ place: this.place({ showing: [] }), holding: true }, { keepalive: true }));
    setInterval(() => this.reply && !this.waiting && inTurn(() => this.beat()), HEARTBEAT);
  }

  mount(parent, { page, reviewer, statuses }, goTo) {
    Object.assign(this, { goTo, statuses, suggested: reviewer });
    if (this.root.parentNode === parent && page === this.page) return;
    parent.append(this.root);
    if (!this.reviewer) this.become(this.kept.suggested === reviewer ? this.kept.name : lastName(reviewer));
    if (page !== this.page) {
      const position = this.kept.page === page ? this.kept.position : { opened: this.opening ?? [] };
      Object.assign(this, { page, position: { ...START, ...position }, opening: null });
      this.root.className = `board ${PAGES[page].view}-view`;
      fill(this.content);
      this.say("");
    }
    this.look({ groups: [] });
  }

  get filters() {
    return PAGES[this.page].filters ?? this.kept.filters;
  }

  get hasFilters() {
    return Boolean(PAGES[this.page].hasFilters);
  }

  // Only among the disputes does a verdict replace other people's.
  get settles() {
    return (this.hasFilters || "filters" in PAGES[this.page]) && this.filters.status === "disputed";
  }

  place(changes = {}) {
    const browsing = { ...this.kept.browsing, size: pageShape().size };
    return { tab: this.tab, reviewer: this.reviewer, view: PAGES[this.page].view, filters: this.filters, browsing, ...this.position, ...changes };
  }

  // The tab keeps its name, whatever is typed in another.
  become(name, id) {
    this.reviewer = reviewerNamed(name, this.suggested, id);
    Object.assign(this.kept, { name, suggested: this.suggested });
  }

  rename(name, id) {
    this.become(name, id);
    this.startAfresh();
  }

  filter(changes) {
    Object.assign(this.kept.filters, changes);
    this.startAfresh();
  }

  startAfresh() {
    Object.values(this.marks).forEach((marks) => marks.clear());
    this.move(START);
  }

  open(pair, page = "Pairs") {
    this.opening = [pair.key];
    this.goTo(page);
  }

  move(changes) {
    this.say("");
    return this.look(changes);
  }

  // Among the images. A function gets the screen of the moment, so that each of several quick steps counts.
  browse(changes) {
    this.say("");
    return this.look({}, typeof changes === "function" ? changes : () => changes);
  }

  look(changes = {}, browsing = () => ({})) {
    this.toolbar.draw();
    return this.exchange(async () => {
      Object.assign(this.position, changes);
      Object.assign(this.kept.browsing, browsing(this.reply?.screen));
      const page = this.page;
      const reply = this.reviewer && await askUntilAnswered({ place: this.place() }, (trouble) => this.report(trouble, "trouble"));
      if (this.said.tone === "trouble") this.report("");
      if (page === this.page) await this.show(reply);
    });
  }

  // One action at a time, and only on what is fully drawn.
  act(action) {
    if (!this.root.hasAttribute("data-ready")) return this.say(this.said.text, this.said.tone, true);
    const [page, request] = [this.page, { place: this.place(), action: { id: newId("v"), ...action } }];
    this.unsaved = true;
    this.say("");
    this.exchange(async () => {
      const reply = await askUntilAnswered(request, (trouble) => this.report(`Not saved yet, but it will be. ${trouble}`, "trouble"));
      const { notice, is_refused, returned } = reply.outcome;
      this.unsaved = false;
      this.report(notice, is_refused ? "refused" : "");
      if (page !== this.page) return;
      if (!is_refused) this.afterAction(action.marks ?? [], returned);
      await this.show(reply);
      if (is_refused) await new Promise((done) => setTimeout(done, TIME_TO_NOTICE));
    });
  }

  // The marks that an action used are spent, and an undo brings its own back.
  afterAction(used, returned) {
    this.position.opened = [];
    this.marks.pair.clear();
    for (const { key } of used) this.marks.grid.delete(key.join());
    for (const mark of returned.filter(({ verdict }) => verdict)) this.marks[PAGES[this.page].view]?.set(mark.key.join(), mark);
  }

  // A choice of the survivor that isn't saved yet.
  chosenIn(pair) {
    const keep = this.marks[PAGES[this.page].view]?.get(pair.key.join())?.keep;
    return pair.choices.includes(keep) ? keep : "";
  }

  exchange(task) {
    this.waiting += 1;
    this.root.removeAttribute("data-ready");
    return inTurn(task).then(() => {
      this.waiting -= 1;
      this.root.toggleAttribute("data-ready", !this.waiting);
    });
  }

  // It never changes a pair under the reviewer's eyes. Only an empty screen fills by itself, and a grid that awaits results.
  async beat() {
    if (this.waiting || !this.reply) return;
    const { pairs, groups, jobs, opened } = this.reply.screen;
    const isFilling = this.root.isConnected && (jobs ? !opened && jobs.some(({ error }) => !error) : !(pairs ?? groups).length);
    const { reply } = await ask({ place: this.place(this.root.isConnected ? {} : { showing: [] }), holding: !isFilling });
    if (!reply || this.waiting) return;
    const gist = ({ screen, progress }) => JSON.stringify([screen, progress]);
    if (!isFilling) this.toolbar.showProgress(reply);
    else if (gist(reply) !== gist(this.reply)) this.look();
  }

  async show(reply) {
    this.earlier = new Map(this.reply?.screen.pairs?.map(({ key, seen }) => [key.join(), seen]));
    Object.assign(this, { reply, onDrawn: null });
    if (reply) {
      const { pairs = [], since = null, groups = [], page = 0, start = this.kept.browsing.start } = reply.screen;
      this.kept.browsing.start = start;
      const shownGroups = groups.map(({ members, focus }) => ({ members: members.map(({ image }) => image.digest), focus }));
      Object.assign(this.position, { since, page, showing: pairs.map(({ key }) => key), groups: shownGroups });
    }
    const { since, opened, page } = this.position;
    sessionStorage.setItem("vitmem-board", JSON.stringify(Object.assign(this.kept, { page: this.page, position: { since, opened, page } })));
    this.toolbar.draw();
    const scrolled = this.content.firstElementChild?.scrollTop ?? 0;
    fill(this.content, reply ? PAGES[this.page].draw(this, reply.screen)
      : el("p", { class: "message" }, "Enter your name above. It is stored with each of your verdicts."));
    if (scrolled) this.content.firstElementChild.scrollTop = scrolled;
    await Promise.allSettled([...this.content.querySelectorAll("img:not([loading])")].map((image) => image.decode()));
    this.onDrawn?.();
  }

  // Whether a pair was on the last screen too, in another state.
  hasChanged({ key, seen }) {
    return (this.earlier.get(key.join()) ?? seen) !== seen;
  }

  say(text, tone = "", hasIgnored = false) {
    this.said = { text, tone, hasIgnored };
    this.notice.textContent = hasIgnored ? `${text} Your last key was ignored: the screen was not ready.` : text;
    this.notice.dataset.tone = tone || (hasIgnored ? "refused" : "");
    if (this.notice.textContent && !this.notice.isConnected) this.content.append(this.notice);
  }

  // News from the server, which doesn't hide that a key was ignored meanwhile.
  report(text, tone) {
    this.say(text, tone, this.said.hasIgnored);
  }

  // The bottom row of every view.
  actions(pairs, ...first) {
    const { undoable } = this.reply;
    const skip = () => this.act({ kind: "skip", marks: pairs.map(({ key, seen }) => ({ key, seen })) });
    const undo = () => (undoable || this.waiting ? this.act({ kind: "undo", id: undoable?.id }) : this.say("You have nothing to undo.", "refused"));
    return el("div", { class: "actions" }, first,
      pairs.length > 0 && button("Skip", "N", skip),
      button(undoable ? `Undo ${undoable.kind}` : "Undo", "U", undo, { title: undoable ? `Undo ${undoable.description}` : undefined }),
      this.notice);
  }

  press(event) {
    const [target] = event.composedPath();
    if (!this.root.isConnected || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches?.("input[type=text], textarea")) {
      if (event.key === "Enter") target.blur(); // the next key is meant for a pair
      return;
    }
    if (target.matches?.("select, input")) {
      if (!/^[a-z]$/i.test(event.key)) return;
      event.preventDefault(); // a letter is meant for the pair, and would pick another option
      target.blur();
    }
    const key = { "=": "+", Escape: "esc", ArrowLeft: "←", ArrowRight: "→" }[event.key] ?? event.key.toLowerCase();
    const control = [...this.root.querySelectorAll("button")].find((node) => node.dataset.key === key);
    if (control) {
      event.preventDefault();
      if (!event.repeat || control.hasAttribute("data-repeats")) control.click();
    } else if (/^\p{L}$/u.test(key) && !event.repeat && !this.unsaved) {
      this.say(`Ignored: ${key.toUpperCase()} does nothing here.`, "refused");
    }
  }
}

export default new Board();
