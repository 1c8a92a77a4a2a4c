// The map of a reader's own words: those and their neighbours, placed so that distances follow the cosines.
const [wordsBox, mapNote, map] = ["map-words", "map-note", "map"].map((id) => document.getElementById(id));
const frequentMarks = [...map.children];
const packed = Int8Array.from(atob(data.vectors), (byte) => byte.charCodeAt(0));
const COLOURS = ["#1f5fa8", "#b84e00", "#1a7f37", "#8250df", "#bf2c5b", "#0b7285", "#7a5c00", "#444c56"];
const MOST_ASKED = 60, MOST_MARKS = 90, LINE = 20;

function direction(row) {
  const values = [...packed.subarray(row * data.dim, (row + 1) * data.dim)];
  const length = Math.hypot(...values) || 1;
  return values.map((value) => value / length);
}

// Stress majorisation, from a spiral so that the same words give the same map. Near pairs count most.
function layOut(vectors) {
  const gap = (a, b) => Math.max(0.05, 1 - a.reduce((sum, value, axis) => sum + value * b[axis], 0));
  const gaps = vectors.map((a) => vectors.map((b) => gap(a, b)));
  const points = vectors.map((_, i) => [Math.cos(2.4 * i), Math.sin(2.4 * i)].map((x) => x * Math.sqrt(i + 1)));
  for (let round = 0; round < 300 && points.length > 1; round++) {
    points.forEach((point, i) => {
      let [x, y, total] = [0, 0, 0];
      points.forEach((other, j) => {
        if (i === j) return;
        const [dx, dy, weight] = [point[0] - other[0], point[1] - other[1], gaps[i][j] ** -2];
        const stretch = gaps[i][j] / (Math.hypot(dx, dy) || 1);
        x += weight * (other[0] + stretch * dx);
        y += weight * (other[1] + stretch * dy);
        total += weight;
      });
      points[i] = [x / total, y / total];
    });
  }
  return points;
}

function fitted(points) {
  const sizes = [map.viewBox.baseVal.width, map.viewBox.baseVal.height];
  const ends = [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))));
  const scale = Math.min(...ends.map(([low, high], axis) => (sizes[axis] - 150) / (high - low || 1e-9)));
  return points.map((point) => ends.map(([low, high], axis) => sizes[axis] / 2 + scale * (point[axis] - (low + high) / 2)));
}

function drawMarks(marks) {
  const points = fitted(layOut(marks.map((mark) => direction(mark.row))));
  const taken = [];
  map.replaceChildren();
  marks.forEach((mark, i) => {
    const label = map.appendChild(document.createElementNS(map.namespaceURI, "text"));
    label.textContent = data.words[mark.row];
    label.setAttribute("class", mark.asked ? "asked" : "near");
    label.setAttribute("fill", mark.colour);
    const [x, reach] = [points[i][0], label.getComputedTextLength() / 2 + 3];
    const isFree = (y) => taken.every((box) => Math.abs(box.x - x) > box.reach + reach || Math.abs(box.y - y) >= LINE);
    const lines = Array.from({ length: 200 }, (_, step) => points[i][1] + (step % 2 ? step + 1 : -step) * 2.5);
    const y = lines.find((y) => y > LINE && y < map.viewBox.baseVal.height - LINE && isFree(y)) ?? lines[0];
    taken.push({ x, y, reach });
    label.setAttribute("x", x);
    label.setAttribute("y", y);
  });
}

function showMap() {
  const parts = wordsBox.value.split(/(?<![0-9]),|,(?![0-9])|[，、]/).map((part) => part.trim());
  const typed = parts.flatMap((part) => (find(part) === undefined ? part.split(/\s+/) : [part])).filter(Boolean);
  const absent = typed.filter((word) => find(word) === undefined);
  const found = [...new Set(typed.map(find).filter((row) => row !== undefined))];
  const asked = found.slice(0, MOST_ASKED);
  mapNote.textContent = absent.length ? `Not on this page: ${absent.join(", ")}. ` : "";
  if (found.length > asked.length) mapNote.textContent += `The first ${MOST_ASKED} words are shown.`;
  if (!asked.length) return map.replaceChildren(...frequentMarks);
  const marks = new Map(asked.map((row, i) => [row, { row, asked: true, colour: COLOURS[i % COLOURS.length] }]));
  for (const row of asked) {
    for (const [other] of nearest(row).slice(0, Math.floor(MOST_MARKS / asked.length) - 1)) {
      if (!marks.has(other)) marks.set(other, { row: other, colour: marks.get(row).colour });
    }
  }
  drawMarks([...marks.values()]);
}

wordsBox.addEventListener("input", showMap);
showMap();
