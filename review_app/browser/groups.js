// Whole groups of copies. They keep their members and order until the page is turned, whatever the verdicts do to them.

import { VERDICTS, button, counted, el, facts, isShown, pager, picture, shortName } from "./elements.js";
import { Tile } from "./tile.js";

export function groupsView(board, { groups, page, pages }) {
  if (!groups.length) {
    return [el("p", { class: "message" }, "No duplicates are known yet. Those that you confirm under Pairs appear here."), board.actions([])];
  }
  const turnTo = (wanted) => {
    board.content.firstElementChild.scrollTop = 0;
    board.move({ page: Math.min(Math.max(wanted, 0), pages - 1), groups: [] });
  };
  return [
    el("div", { class: "groups" }, groups.map((group, index) => section(board, group, index))),
    board.actions([], pager(page, pages, (by) => turnTo(page + by), turnTo)),
  ];
}

function section(board, group, index) {
  const { members, pairs, focus, is_contradicted } = group;
  const focused = members.find(({ image }) => image.digest === focus);
  const showLinks = async (digest) => {
    await board.move({ groups: board.position.groups.with(index, { ...board.position.groups[index], focus: digest }) });
    board.content.querySelectorAll("section")[index]?.querySelector(".tile")?.scrollIntoView({ block: "nearest" });
  };
  const size = counted(members.reduce((files, { image }) => files + 1 + image.identical, 0), "image");
  const judge = (pair) => (verdict) => board.act({ kind: "judge", marks: [{ key: pair.key, seen: pair.seen, verdict }] });
  return el("section", { class: is_contradicted ? "contradicted" : "" },
    el("h2", {}, is_contradicted ? `${size} in a contradiction` : size),
    is_contradicted && el("p", {}, "Duplicates chain together two images that a reviewer told apart. All are kept until a verdict below is changed."),
    el("div", { class: "members" }, members.map((member) => figure(board, group, member, showLinks))),
    pairs.length > 0 && el("small", {}, focused ? `The links of ${focused.image.file}` : counted(pairs.length, "link")),
    pairs.length > 0 && el("div", { class: "tiles" }, pairs.map((pair) => new Tile(board, pair, judge(pair), "lazy").mark(pair.status).root)));
}

function figure(board, { members, focus, is_contradicted }, { image, survivor, seen, links, is_disputed }, showLinks) {
  const shown = picture(image, "small", { loading: "lazy" });
  const isKept = survivor.digest === image.digest && !image.is_excluded;
  const fate = image.is_excluded ? "Excluded" : !isKept ? `Removed for ${shortName(survivor)}` : is_disputed ? "Kept while disputed" : links || members.length === 1 ? "Kept" : "Kept, outside the group";
  const takeOut = (verdict) => (isShown(shown)
    ? board.act({ kind: "take_out", image: image.digest, seen, verdict })
    : board.say("Not saved: the image must be on screen.", "refused"));
  return el("figure", { "data-image": image.digest, class: isKept && !is_contradicted ? "survivor" : "" },
    el("div", { class: "frame" }, shown),
    el("small", { class: is_disputed ? "fate disputed" : "fate", title: fate }, fate),
    el("small", { title: `${image.source}: ${image.file}` }, el("b", {}, image.source), ` ${image.file}`),
    el("small", {}, facts(image)),
    members.length > 2 && [
      button("Its links", "", () => showLinks(focus === image.digest ? "" : image.digest), { "aria-pressed": focus === image.digest }),
      el("small", {}, "Take this image out as"),
      el("div", { class: "choices" }, ["same_scene", "different"].map((verdict) => button(VERDICTS[verdict], "", () => takeOut(verdict),
        { class: verdict, disabled: !links, "aria-label": `Take this image out as ${VERDICTS[verdict].toLowerCase()}` }))),
    ]);
}
