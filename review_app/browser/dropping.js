// The files of a drop, with those anywhere below its folders. Each is named by its path from what was dropped.

// It stops once it has more images than are allowed.
export async function droppedFiles(transfer, isImage, mostImages) {
  const dropped = [...transfer.items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = [];
  let images = 0;
  for (const [entry, file] of dropped) {
    for await (const found of entry?.isDirectory ? below(entry) : [{ file, name: file.name }]) {
      files.push(found);
      if (isImage(found.name) && ++images > mostImages) return files;
    }
  }
  return files;
}

async function* below(folder) {
  const reader = folder.createReader();
  for (let entries; (entries = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    for (const entry of entries) {
      if (entry.isDirectory) yield* below(entry);
      else yield { file: await new Promise((...ends) => entry.file(...ends)), name: entry.fullPath.slice(1) };
    }
  }
}
