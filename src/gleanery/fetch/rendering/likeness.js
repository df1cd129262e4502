// Return how much of the live screenshot is found in the copy's, as a whole and in each of some boxes.
//
// Both are cut into segments, 64 pixels wide and one high. A segment counts only if it differs from the one above
// it and from the page's background, so that empty space earns nothing. It is found if the copy has nearly the same
// in its place, or exactly the same at any height, since a copy that shows more moves the rest of the page down.
async ({ live, copy, ignored, boxes }) => {
  const CELL = 8, CELLS = 8, TOLERANCE = 24, BAND = 1000;
  const SEGMENT = CELL * CELLS, LENGTH = 3 * CELLS;

  // Return each segment's hash, and the mean colour of each of its cells.
  const segmentsOf = async (base64) => {
    const text = atob(base64), bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const bitmap = await createImageBitmap(new Blob([bytes]));
    const { height } = bitmap, columns = Math.floor(bitmap.width / SEGMENT), width = columns * SEGMENT;
    const context = new OffscreenCanvas(width, BAND).getContext("2d", { willReadFrequently: true });
    const colours = new Uint8Array(height * columns * LENGTH), hashes = new Int32Array(height * columns);
    for (let top = 0, cell = 0; top < height; top += BAND) {
      context.drawImage(bitmap, 0, -top);
      const pixels = new Uint32Array(context.getImageData(0, 0, width, Math.min(BAND, height - top)).data.buffer);
      for (let at = 0; at < pixels.length; cell++) {
        let redAndBlue = 0, green = 0;
        for (const end = at + CELL; at < end; at++) {
          redAndBlue += pixels[at] & 0xff00ff;
          green += pixels[at] & 0xff00;
        }
        colours[3 * cell] = redAndBlue >> 3;
        colours[3 * cell + 1] = green >> 11;
        colours[3 * cell + 2] = redAndBlue >> 19;
        hashes[cell >> 3] = Math.imul(hashes[cell >> 3] ^ redAndBlue, 16777619) + green;
      }
    }
    bitmap.close();
    return { colours, hashes, columns, height };
  };
  const areNear = (one, at, other, otherAt) => {
    for (let n = 0; n < LENGTH; n++) {
      if (!(Math.abs(one.colours[at * LENGTH + n] - other.colours[otherAt * LENGTH + n]) <= TOLERANCE)) return false;
    }
    return true;
  };
  const commonest = ({ hashes, columns }, column) => {
    const counts = new Map();
    for (let at = column; at < hashes.length; at += columns) counts.set(hashes[at], (counts.get(hashes[at]) ?? 0) + 1);
    return [...counts].reduce((best, one) => (one[1] > best[1] ? one : best))[0];
  };

  const [wanted, got] = [await segmentsOf(live), await segmentsOf(copy)];
  const { columns, height } = wanted;
  const [BLANK, LOST, FOUND] = [0, 1, 2], states = new Uint8Array(columns * height);
  for (let column = 0; column < columns; column++) {
    const offered = new Set();
    for (let row = 0; row < got.height; row++) offered.add(got.hashes[row * got.columns + column]);
    const background = commonest(wanted, column);
    for (let row = 0; row < height; row++) {
      const at = row * columns + column;
      if (wanted.hashes[at] === background || (row && areNear(wanted, at, wanted, at - columns))) continue;
      states[at] = offered.has(wanted.hashes[at]) || areNear(wanted, at, got, row * got.columns + column) ? FOUND : LOST;
    }
  }
  const eachIn = ([left, top, width, tall], use) => {
    for (let row = Math.max(top, 0); row < Math.min(top + tall, height); row++) {
      const end = Math.min(Math.ceil((left + width) / SEGMENT), columns);
      for (let column = Math.max(Math.floor(left / SEGMENT), 0); column < end; column++) use(row * columns + column);
    }
  };
  for (const box of ignored) eachIn(box, (at) => (states[at] = BLANK));
  return [[0, 0, columns * SEGMENT, height], ...boxes].map((box) => {
    const counts = [0, 0, 0];
    eachIn(box, (at) => counts[states[at]]++);
    return [counts[FOUND], counts[LOST]];
  });
}
