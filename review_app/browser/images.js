// Every image of the corpus, under its filters and a histogram. The fields are made once, so that a reply never interrupts typing.

import { button, counted, el, fill, offer, pager, preloaded } from "./elements.js";
import { Histogram } from "./histogram.js";
import { imageTile, jobLine, nameOf } from "./image_tile.js";
import { openedView } from "./opened.js";

export const BROWSING = { sort: "highest", filters: {}, name: "", scores: [null, null], start: 0, opened: [], compared: [] };
const TILE = { width: 145, height: 135 };
const AROUND_TILES = { width: 32, height: 235 }; // Streamlit's header, the filters, the histogram and the buttons
const TYPING_PAUSE = 250;

let view;

export const imagesView = (board, screen) => (view ??= new ImagesView(board)).draw(screen);

// As many tiles as fit in the window.
export function pageShape() {
  const fitting = (room, side) => Math.min(Math.max(Math.floor((room - AROUND_TILES[side]) / TILE[side]), 1), 14);
  const [columns, rows] = [fitting(innerWidth, "width"), fitting(innerHeight, "height")];
  return { columns, rows, size: columns * rows };
}

function afterPause(act) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, TYPING_PAUSE);
  };
}

class ImagesView {
  selects = new Map();
  pinned = null; // an image that waits for another to be compared with

  constructor(board) {
    this.board = board;
    this.name = el("input", { type: "text", placeholder: "Find by name", "aria-label": "Find by name",
      oninput: afterPause(() => this.change({ name: this.name.value })) });
    this.facets = el("span", { class: "facets" });
    this.sort = this.select("Sort by", (sort) => this.change({ sort }));
    this.histogram = new Histogram((scores) => this.change({ scores }));
    this.body = el("div", { class: "gallery-body" });
    this.controls = el("div", { class: "controls" }, this.name, this.facets,
      button("Clear", "", () => this.change({ filters: {}, name: "", scores: [null, null] }), { title: "Clear the filters" }),
      el("label", {}, "Sort by ", this.sort));
    this.root = el("div", { class: "gallery" });
    addEventListener("resize", afterPause(() => this.body.isConnected && board.browse({})));
  }

  select(label, act) {
    if (!this.selects.has(label)) {
      this.selects.set(label, el("select", { "aria-label": label, onchange: ({ target }) => (act(target.value), target.blur()) }));
    }
    return this.selects.get(label);
  }

  change(changes) {
    this.board.browse({ ...changes, start: 0 });
  }

  filter(name, chosen) {
    const filters = () => ({ ...this.board.kept.browsing.filters, [name]: JSON.parse(chosen) ?? undefined });
    this.board.browse(() => ({ filters: filters(), start: 0 }));
  }

  pin(tile) {
    this.pinned = tile;
    this.board.browse({ opened: [], compared: [] });
  }

  open(tile) {
    this.board.browse(this.pinned ? { opened: nameOf(this.pinned), compared: nameOf(tile) } : { opened: nameOf(tile), compared: [] });
    this.pinned = null;
  }

  draw(screen) {
    if (screen.opened) return fill(this.root, openedView(this.board, screen, (tile) => this.pin(tile)));
    const { board } = this;
    const { columns, rows } = pageShape();
    this.drawControls(screen, board.kept.browsing);
    const tiles = screen.tiles.map((tile) => imageTile(tile, () => this.open(tile)));
    const [running] = screen.jobs.filter(({ error }) => !error).slice(-1);
    fill(this.body,
      tiles.length ? el("div", { class: "image-tiles", style: `grid-template: repeat(${rows}, minmax(0, 1fr)) / repeat(${columns}, minmax(0, 1fr))` }, tiles)
        : el("p", { class: "message" }, running ? "None so far." : "No image passes these filters."),
      screen.jobs.filter(({ error }) => error).map((job) => jobLine(job)),
      board.actions([], this.pager(screen), this.pinned
        ? [el("b", { class: "pinned" }, `Click the image to compare with ${this.pinned.file}`), button("Cancel", "Esc", () => this.pin(null))]
        : running ? jobLine(running, "The grid shows what is known so far.") : el("small", { class: "remarks", title: screen.remarks.join(" ") }, screen.remarks.join(" "))));
    board.onDrawn = () => (board.preloaded = preloaded(screen.upcoming, "small"));
    return fill(this.root, this.controls, this.histogram.root, this.body);
  }

  drawControls(screen, { filters, name, scores }) {
    fill(this.facets, screen.facets.map((facet) => {
      const select = this.select(facet.label, (chosen) => this.filter(facet.name, chosen));
      const chosen = filters[facet.name] ?? null;
      const hasGone = chosen !== null && !facet.options.some(([value]) => value === chosen);
      const options = [[null, facet.everything], ...facet.options, ...(hasGone ? [[chosen, chosen]] : [])];
      offer(select, options.map(([value, label]) => [JSON.stringify(value), label]));
      select.value = JSON.stringify(chosen);
      select.toggleAttribute("data-chosen", chosen !== null);
      return select;
    }));
    offer(this.sort, Object.entries(screen.sorts));
    this.sort.value = screen.sort;
    if (!this.name.matches(":focus")) this.name.value = name;
    this.histogram.draw(screen, scores);
  }

  pager({ start, total }) {
    const { size } = pageShape();
    const turn = (by) => this.board.browse((shown) => ({ start: shown.start + by * size }));
    const goTo = (page) => this.board.browse({ start: page * size });
    return [pager(Math.floor(start / size), Math.max(Math.ceil(total / size), 1), turn, goTo, ["←", "→"]), el("b", { class: "total" }, counted(total, "image"))];
  }
}
