// The pieces that every view is made of. Names only ever become text nodes.

export const VERDICTS = { duplicate: "Duplicate", same_scene: "Same scene", different: "Different" };
const VERDICT_KEYS = { duplicate: "D", same_scene: "S", different: "F" };
const SHAPES = ["svg", "polygon"];

export function el(tag, attributes = {}, ...children) {
  const node = SHAPES.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "disabled" || name === "checked") node.toggleAttribute(name, Boolean(value));
    else if (value !== undefined) node.setAttribute(name, value);
  }
  return fill(node, children);
}

// Putting the same children back would take the focus from a field among them.
export function fill(node, ...children) {
  const wanted = children.flat(Infinity).filter(Boolean);
  if (wanted.length !== node.childNodes.length || wanted.some((child, index) => child !== node.childNodes[index])) node.replaceChildren(...wanted);
  return node;
}

export function offer(select, options) {
  if (select.offered === JSON.stringify(options)) return;
  select.offered = JSON.stringify(options);
  fill(select, options.map(([value, label]) => el("option", { value }, label)));
}

// The second click of a double click would land on whatever has been drawn since the first.
export function button(label, key, act, attributes = {}) {
  const onclick = (event) => {
    if (event.detail) event.currentTarget.blur();
    if (event.detail <= 1 || "data-repeats" in attributes) act(event);
  };
  return el("button", { ...attributes, "data-key": key.toLowerCase(), onclick }, label, key && el("kbd", {}, key));
}

// Pages count from 0. `turn` takes a step of one page, and `goTo` a page that was typed.
export function pager(page, pages, turn, goTo, keys = ["", ""]) {
  const onchange = ({ target }) => goTo(Math.round(target.valueAsNumber || 1) - 1);
  return el("div", { class: "pager" },
    button("Previous", keys[0], () => turn(-1), { disabled: page === 0 }),
    el("input", { type: "number", min: 1, max: pages, value: page + 1, "aria-label": "Page", onchange }),
    `of ${number(pages)}`,
    button("Next", keys[1], () => turn(1), { disabled: page + 1 === pages }));
}

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");
export const shortName = (image) => image.file.split("/").pop();
export const address = (digest, size) => `images/${size}/${digest}`;
export const preloaded = (digests, size) => digests.map((digest) => Object.assign(new Image(), { src: address(digest, size) }));
export const author = (entry, reviewer) => `${entry.reviewer}${entry.reviewer_id === reviewer.id ? " (you)" : ""}`;
export const isShown = (picture) => picture.complete && picture.naturalWidth > 0;

// The letter stops a spreadsheet from seeing a number.
export function newId(letter) {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return letter + Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function verdictButtons(judge, hasKeys = true) {
  return Object.entries(VERDICTS).map(([verdict, label]) => button(label, hasKeys ? VERDICT_KEYS[verdict] : "", () => judge(verdict), { class: verdict }));
}

export function picture(image, size, attributes = {}) {
  const onerror = ({ target }) => target.replaceWith(el("p", { class: "missing" },
    `Can't show ${image.file}. If it has moved or changed, ingest its folder again, then reload.`));
  return el("img", { ...attributes, src: address(image.digest, size), alt: image.file, draggable: false, onerror });
}

export function facts(image) {
  const score = image.mem === null ? "no score" : `mem ${image.mem.toFixed(2)}`;
  return joined(image.width && `${image.width}×${image.height}`, score, image.identical && `${image.identical} identical`, image.is_excluded && "excluded");
}

// What a model adds to its score, as far as it can tell.
export function predictionFacts({ low, high, percentile, trained_on, unlike_training }) {
  return [low !== null && `90% interval ${low.toFixed(2)} to ${high.toFixed(2)}`, percentile !== null && `percentile ${Math.round(percentile)}`,
    trained_on && "trained on", unlike_training && "unlike the training images"];
}

export function history(pair, reviewer) {
  const said = pair.verdicts.map((entry) => `${author(entry, reviewer)}: ${VERDICTS[entry.verdict].toLowerCase()}`);
  if (pair.status === "disputed") return joined("Disputed", said);
  if (pair.is_implied) return `${VERDICTS[pair.status]}, as other verdicts imply`;
  return joined(said) || (pair.status === "duplicate" ? "Accepted automatically" : "");
}

export const days = (pair) => pair.verdicts.map((entry) => `${entry.reviewer}: ${entry.time.slice(0, 10)}`).join("\n");
