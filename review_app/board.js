// Draws pairs, grids and groups, and reports what the reviewer decides. Names only ever become text nodes.

const VERDICTS = { duplicate: "Duplicate", same_scene: "Same scene", different: "Different" };
const KEYS = { duplicate: "D", same_scene: "S", different: "F" };
const SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]];
const SHAPES = ["svg", "image", "polygon", "g"];

function el(tag, attributes = {}, ...children) {
  const node = SHAPES.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const address = (image, size) => `images/${size}/${image.digest}`;
const frame = (image) => new DOMMatrix().scale(image.width, image.height);

// The second click of a double click would land on whatever has been drawn since the first.
function button(label, key, act, attributes = {}) {
  const onclick = (event) => {
    if (event.detail) event.currentTarget.blur();
    if (event.detail <= 1) act();
  };
  return el("button", { ...attributes, "data-key": key.toLowerCase(), onclick }, label, key && el("kbd", {}, key));
}

function photo(board, image, size, attributes = {}) {
  const { width, height } = image;
  const node = el("image", { href: address(image, size), width, height, preserveAspectRatio: "none", ...attributes });
  board.loading.push(new Promise((done) => {
    node.addEventListener("load", done);
    node.addEventListener("error", () => {
      const message = `Can't show ${image.file}. If its folder has moved, ingest it again from the new place.`;
      node.closest("svg")?.replaceWith(el("p", { class: "missing" }, message));
      done();
    });
  }));
  return node;
}

const canvas = (image, ...layers) =>
  el("svg", { viewBox: `0 0 ${image.width} ${image.height}`, role: "img", "aria-label": image.file }, ...layers);

function outline(image, matrix) {
  const corners = SQUARE.map(([x, y]) => matrix.transformPoint({ x, y }));
  if (corners.every(({ x, y }) => Math.min(x, 1 - x) < 0.02 && Math.min(y, 1 - y) < 0.02)) return null;
  const inside = (value) => Math.min(1, Math.max(0, value));
  return el("polygon", { points: corners.map(({ x, y }) => `${inside(x) * image.width},${inside(y) * image.height}`).join(" ") });
}

function caption(image, letter, ...extras) {
  const score = image.mem === null ? "no score" : `mem ${image.mem.toFixed(2)}`;
  const facts = ` · ${image.width}×${image.height} · ${score}${image.identical ? ` · ${image.identical} identical` : ""}`;
  return el("figcaption", {},
    el("div", {}, el("b", {}, letter ? `${letter}: ` : "", image.source), facts, el("small", { title: image.file }, image.file)),
    ...extras);
}

function history(pair) {
  const said = pair.verdicts.map((entry) => `${entry.reviewer}: ${VERDICTS[entry.verdict].toLowerCase()} (${entry.time.slice(0, 10)})`);
  return said.join(" · ") || (pair.status === "duplicate" ? "Accepted automatically" : "");
}

function judge(board, pairs, verdicts, keep = "") {
  const settles = pairs.every((pair) => pair.status === "disputed");
  board.send({ kind: "judge", pairs: pairs.map((pair, index) => [pair.a, pair.b, verdicts[index]]), keep, settles });
}

function actions(board, pairs, ...first) {
  return el("div", { class: "actions" }, ...first,
    pairs.length > 0 && button("Skip", "N", () => board.send({ kind: "skip", pairs: pairs.map(({ a, b }) => [a, b, ""]) })),
    button("Undo", "U", () => board.send({ kind: "undo", pairs: [] })),
    el("span", { class: "notice", role: "status" }, board.data.notice));
}

function pairView(board) {
  const [pair, ...later] = board.data.pairs;
  if (!pair) return [actions(board, [])];
  const [a, b] = pair.images;
  const [xx, xy, x, yx, yy, y] = pair.transform;
  const bToA = pair.transform.length ? new DOMMatrix([xx, yx, xy, yy, x, y]) : null;
  const choice = board.choices.keep ?? 0;
  const survivor = pair.survivors[choice];
  const side = (image, index, matrix) => {
    const letter = "AB"[index];
    const survives = survivor.digest === image.digest;
    const keep = button(survives ? "Survives" : "Keep this", letter, () => board.choose("keep", index + 1), { "aria-pressed": survives });
    if (pair.survivors[index + 1].digest !== image.digest) {
      Object.assign(keep, { disabled: true, title: "A copy with a score always survives one without" });
    }
    return el("figure", { class: "side" }, canvas(image, photo(board, image, "large"), matrix && outline(image, matrix)), caption(image, letter, keep));
  };
  const aligned = bToA && el("figure", { class: `aligned ${board.overlay ? "overlay" : "difference"}` },
    canvas(a, photo(board, a, "large"),
      photo(board, b, "large", { class: "upper", transform: frame(a).multiply(bToA).multiply(frame(b).inverse()) })),
    el("figcaption", {},
      el("div", {}, el("b", {}, "B aligned on A"), el("small", {}, board.overlay ? "Half of each" : "Black where they agree")),
      button(board.overlay ? "Difference" : "Overlay", "O", () => { board.overlay = !board.overlay; board.draw(); })));
  const evidence = [
    `Score ${pair.score.toFixed(2)}`,
    bToA && `B covers ${Math.round(100 * pair.overlap)}% of A`,
    pair.similarity !== null && `similarity ${pair.similarity.toFixed(2)}, hash distance ${pair.hash_distance}`,
    `${board.data.left.toLocaleString("en")} in this queue`,
  ];
  const outsider = ![pair.a, pair.b].includes(survivor.digest) && `A third copy would survive: ${survivor.file} in ${survivor.source}`;
  board.upcoming = later.flatMap(({ images }) => images.map((image) => address(image, "large")));
  const keep = ["", pair.a, pair.b][choice];
  return [
    el("h2", {}, pair.relation),
    el("p", {}, evidence.filter(Boolean).join(" · ")),
    el("p", { class: "history" }, [history(pair), outsider].filter(Boolean).join(" · ")),
    el("div", { class: "pair", "data-pair": `${pair.a} ${pair.b}` }, side(a, 0, bToA), side(b, 1, bToA?.inverse()), aligned),
    actions(board, [pair], Object.entries(VERDICTS).map(([verdict, label]) =>
      button(label, KEYS[verdict], () => judge(board, [pair], [verdict], verdict === "duplicate" ? keep : ""), { class: verdict }))),
  ];
}

function tile(board, pair, verdict, choose) {
  return el("div", { class: `tile ${verdict}`, "data-pair": `${pair.a} ${pair.b}` },
    el("div", { class: "both" }, pair.images.map((image) => canvas(image, photo(board, image, "small")))),
    el("small", { title: pair.images.map(({ source, file }) => `${source}: ${file}`).join("\n") },
      board.data.view === "groups" ? history(pair) || "Unreviewed" : `${pair.score.toFixed(2)} · ${pair.relation}`),
    el("div", { class: "choices" }, Object.entries(VERDICTS).map(([option, label]) =>
      button(label, "", () => choose(option), { class: option, "aria-pressed": option === verdict }))));
}

function gridView(board) {
  const { pairs, left } = board.data;
  if (!pairs.length) return [actions(board, [])];
  const likely = (pair) => (pair.status in VERDICTS ? pair.status : pair.score >= 0.75 ? "duplicate" : "same_scene");
  const verdicts = pairs.map((pair, index) => board.choices[index] ?? likely(pair));
  return [
    el("p", {}, `Correct any that are marked wrongly, then confirm the page. ${left.toLocaleString("en")} in this queue.`),
    el("div", { class: "tiles" }, pairs.map((pair, index) => tile(board, pair, verdicts[index], (verdict) => board.choose(index, verdict)))),
    actions(board, pairs, button(`Confirm these ${pairs.length}`, "C", () => judge(board, pairs, verdicts), { class: "duplicate" })),
  ];
}

function groupsView(board) {
  const sections = board.data.groups.map(({ contradicted, size, images, pairs }) =>
    el("section", { class: contradicted ? "contradicted" : "" },
      el("h2", {}, contradicted ? `${size} images in a contradiction` : `${size} copies`),
      contradicted && el("p", {}, "Duplicates chain together two images that a reviewer told apart. All stay until a verdict below is changed."),
      el("div", { class: "members" }, images.map((image, index) =>
        el("figure", {}, canvas(image, photo(board, image, "small")), caption(image, !index && !contradicted && "Survives")))),
      pairs.length > 0 && el("details", {
        ...((board.unfolded[images[0].digest] ?? contradicted) && { open: "" }),
        ontoggle: (event) => { board.unfolded[images[0].digest] = event.target.open; },
      },
        el("summary", {}, `${pairs.length} ${pairs.length > 1 ? "links" : "link"}`),
        el("div", { class: "tiles" }, pairs.map((pair) => tile(board, pair, pair.status, (verdict) => judge(board, [pair], [verdict])))))));
  return [actions(board, []), ...sections];
}

class Board {
  root = el("div");
  choices = {};
  unfolded = {};

  update(data, report) {
    const shown = JSON.stringify([data.view, data.pairs?.slice(0, data.view === "pair" ? 1 : undefined).map(({ a, b }) => a + b)]);
    if (shown !== this.shown) this.choices = {};
    if (data.answered === this.pending) this.pending = undefined;
    const same = JSON.stringify(data) === JSON.stringify(this.data);
    Object.assign(this, { data, report, shown });
    if (!same) this.draw();
  }

  choose(name, value) {
    this.choices[name] = value;
    this.draw();
  }

  draw() {
    const loading = (this.loading = []);
    this.upcoming = [];
    this.root.className = `board ${this.data.view}-view`;
    this.root.removeAttribute("data-ready");
    this.root.replaceChildren(...{ pair: pairView, grid: gridView, groups: groupsView }[this.data.view](this));
    Promise.all(loading).then(() => requestAnimationFrame(() => {
      if (loading !== this.loading) return;
      this.root.toggleAttribute("data-ready", !this.pending);
      this.preloaded = this.upcoming.map((src) => Object.assign(new Image(), { src }));
    }));
  }

  // One action at a time, and only on what is fully drawn.
  send(action) {
    if (!this.root.hasAttribute("data-ready")) return;
    this.root.removeAttribute("data-ready");
    const id = (this.pending = `${Date.now()} ${Math.random()}`);
    this.report("action", { ...action, id });
    setTimeout(() => {
      if (this.pending !== id) return;
      this.pending = undefined;
      this.root.toggleAttribute("data-ready", true);
      this.root.querySelector(".notice").textContent = "Not saved yet. Check that vitmem review is running, then try again.";
    }, 5000);
  }

  press = (event) => {
    const [target] = event.composedPath();
    const typing = target.matches?.("input:not([type=range]), textarea");
    if (typing && event.key === "Enter") setTimeout(() => target.blur()); // the next key is meant for a pair
    if (event.repeat || typing || event.ctrlKey || event.metaKey || event.altKey || !this.root.isConnected) return;
    const key = event.key.toLowerCase();
    [...this.root.querySelectorAll("button")].find((node) => node.dataset.key === key)?.click();
  };
}

export default function ({ parentElement, data, setTriggerValue }) {
  const board = (parentElement.board ??= new Board());
  if (!board.root.parentNode) parentElement.append(board.root);
  board.update(data, setTriggerValue);
  document.addEventListener("keydown", board.press);
  return () => document.removeEventListener("keydown", board.press);
}
