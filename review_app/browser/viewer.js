// Two panes that zoom and pan in step. The left one shows A. The right one shows B, or compares the two in A's frame.

import { address, el, fill, isShown, picture } from "./elements.js";

const SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]];
const LARGEST_SCALE = 24;
const BLOCKY_SCALE = 3; // from here on, smoothing would hide the pixels
const MODES = {
  beside: { label: "B", layers: [1] },
  flipped: { label: "B, aligned on A", layers: [1] },
  unflipped: { label: "A", layers: [0] },
  difference: { label: "Difference: black where they agree", layers: [0, 1] },
  overlay: { label: "Half of each", layers: [0, 1] },
};

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const corners = (matrix) => SQUARE.map(([x, y]) => matrix.transformPoint({ x, y }));
const boxMatrix = ([left, top, width, height]) => new DOMMatrix([width, 0, 0, height, left, top]);

export class Viewer {
  mode = "beside";
  zoom = null; // the middle of the view in one image's unit square, and screen pixels to a pixel of that image
  boxes = []; // around the differences, in B's unit square
  showsMarks = true;

  constructor({ images, transform }) {
    const [xx, xy, x, yx, yy, y] = transform;
    this.isAligned = transform.length > 0;
    this.bToA = this.isAligned ? new DOMMatrix([xx, yx, xy, yy, x, y]) : new DOMMatrix();
    this.images = images;
    this.panes = [this.newPane([0]), this.newPane([0, 1])];
    this.resizing = new ResizeObserver(() => (this.panes[0].root.isConnected ? this.draw() : this.resizing.disconnect()));
    this.resizing.observe(this.panes[0].root);
  }

  get isShown() {
    return this.panes.every(({ layers }) => [...layers.values()].every(isShown));
  }

  newPane(indices) {
    const layers = new Map(indices.map((index) => [index, picture(this.images[index], "large", { "data-layer": "AB"[index] })]));
    const pane = { layers, shapes: el("svg"), label: el("span", { class: "label" }) };
    pane.root = el("div", {
      class: "pane",
      ondblclick: (event) => (this.zoom ? this.fit() : this.zoomBy(4, pane, event)),
      onpointerdown: (event) => pane.root.setPointerCapture(event.pointerId),
      onpointermove: (event) => event.buttons === 1 && this.zoom && this.pan(pane, event.movementX, event.movementY),
    }, [...layers.values()], pane.shapes, pane.label);
    pane.root.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(2 ** (clamp(-event.deltaY * (event.deltaMode ? 33 : 1), -200, 200) / 200), pane, event);
    }, { passive: false });
    return pane;
  }

  // An image that the finder hasn't read has no recorded size.
  size(index) {
    const loaded = this.panes[1].layers.get(index);
    return { width: this.images[index].width ?? loaded.naturalWidth, height: this.images[index].height ?? loaded.naturalHeight };
  }

  frameOf(pane) {
    return pane === this.panes[1] && this.mode === "beside" ? 1 : 0;
  }

  between(from, to) {
    if (from === to) return new DOMMatrix();
    return from ? this.bToA : this.bToA.inverse();
  }

  fittingScale(pane) {
    const { width, height } = this.size(this.frameOf(pane));
    return Math.min(pane.root.clientWidth / width, pane.root.clientHeight / height);
  }

  // The zoom in a pane's own terms: the same spot of the scene, equally large.
  viewOf(pane) {
    const frame = this.frameOf(pane);
    if (!this.zoom) return { frame, x: 0.5, y: 0.5, scale: this.fittingScale(pane) };
    const matrix = this.between(this.zoom.frame, frame);
    const [from, to] = [this.zoom.frame, frame].map((index) => this.size(index));
    const pixelsPerPixel = Math.sqrt((Math.abs(matrix.a * matrix.d - matrix.b * matrix.c) * to.width * to.height) / (from.width * from.height));
    const { x, y } = matrix.transformPoint({ x: this.zoom.x, y: this.zoom.y });
    return { frame, x, y, scale: this.zoom.scale / pixelsPerPixel };
  }

  // From an image's unit square to a pane's pixels.
  toPane(pane, index) {
    const { frame, x, y, scale } = this.viewOf(pane);
    const { width, height } = this.size(frame);
    return new DOMMatrix().translate(pane.root.clientWidth / 2, pane.root.clientHeight / 2)
      .scale(scale * width, scale * height).translate(-x, -y).multiply(this.between(index, frame));
  }

  // What lies under the pointer stays there.
  zoomBy(factor, pane = this.panes[0], pointer = null) {
    const view = this.viewOf(pane);
    const fitting = this.fittingScale(pane);
    const scale = Math.min(view.scale * factor, Math.max(LARGEST_SCALE, 4 * fitting));
    if (factor < 1 && scale <= fitting * 1.01) return this.fit();
    const { left, top, width, height } = pane.root.getBoundingClientRect();
    const shift = 1 - scale / view.scale;
    this.zoom = { ...view, scale };
    this.pan(pane, pointer ? (pointer.clientX - left - width / 2) * shift : 0, pointer ? (pointer.clientY - top - height / 2) * shift : 0);
  }

  pan(pane, right, down) {
    const view = this.viewOf(pane);
    const { width, height } = this.size(view.frame);
    const moved = (middle, pixels, length) => clamp(middle - pixels / (view.scale * length), Math.min(0, middle), Math.max(1, middle));
    this.zoom = { ...view, x: moved(view.x, right, width), y: moved(view.y, down, height) };
    this.draw();
  }

  // To each difference in turn, and then out again.
  zoomToNextBox() {
    this.box = this.zoom ? (this.box ?? -1) + 1 : 0;
    if (this.box >= this.boxes.length) return this.fit();
    const [left, top, width, height] = this.boxes[this.box];
    const [size, { root }] = [this.size(1), this.panes[1]];
    const filling = Math.min(root.clientWidth / (width * size.width), root.clientHeight / (height * size.height));
    const fitting = Math.min(root.clientWidth / size.width, root.clientHeight / size.height);
    this.zoom = { frame: 1, x: left + width / 2, y: top + height / 2, scale: Math.max(fitting, Math.min(filling / 2, LARGEST_SCALE / 3)) };
    this.draw();
  }

  fit() {
    this.set({ zoom: null, box: null });
  }

  set(changes) {
    Object.assign(this, changes);
    this.draw();
  }

  draw() {
    if (this.zoom) this.fullImages ??= this.images.map((_, index) => this.loadFull(index));
    this.panes.forEach((pane, side) => this.drawPane(pane, side ? MODES[this.mode] : MODES.unflipped));
    this.panes[1].root.dataset.mode = this.mode;
  }

  drawPane(pane, { label, layers }) {
    const { frame, scale } = this.viewOf(pane);
    for (const [index, layer] of pane.layers) {
      const { width, height } = this.size(index);
      const transform = this.toPane(pane, index).scale(1 / width, 1 / height).toString();
      Object.assign(layer.style, { width: `${width}px`, height: `${height}px`, transform, visibility: layers.includes(index) ? "visible" : "hidden" });
    }
    pane.root.classList.toggle("blocky", Boolean(this.zoom) && scale > BLOCKY_SCALE);
    pane.root.classList.toggle("zoomed", Boolean(this.zoom));
    pane.label.textContent = this.zoom ? `${label} · ${Math.round(100 * scale)}%` : label;
    const polygon = (kind, points) => el("polygon", { class: kind, points: points.map(({ x, y }) => `${x},${y}`).join(" ") });
    const other = corners(this.between(1 - frame, frame)).map(({ x, y }) => ({ x: clamp(x, 0, 1), y: clamp(y, 0, 1) }));
    const isPart = other.some(({ x, y }) => Math.max(Math.min(x, 1 - x), Math.min(y, 1 - y)) >= 0.02);
    fill(pane.shapes, this.showsMarks && [
      isPart && polygon("shared", other.map((point) => this.toPane(pane, frame).transformPoint(point))),
      this.boxes.map((box) => polygon("differs", corners(this.toPane(pane, 1).multiply(boxMatrix(box))))),
    ]);
  }

  async loadFull(index) {
    for (const pane of this.panes.filter(({ layers }) => layers.has(index))) {
      const preview = pane.layers.get(index);
      const full = Object.assign(preview.cloneNode(), { src: address(this.images[index].digest, "full") });
      if (await full.decode().then(() => true, () => isShown(full))) {
        preview.replaceWith(full);
        pane.layers.set(index, full);
        this.draw();
      }
    }
  }
}
