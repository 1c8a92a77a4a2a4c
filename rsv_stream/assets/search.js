"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const rows = new Map(data.words.map((word, row) => [word, row]));
const pairs = new DataView(Uint8Array.from(atob(data.pairs), (byte) => byte.charCodeAt(0)).buffer);
const [box, note, list] = ["word", "note", "neighbours"].map((id) => document.getElementById(id));

// As typed, or else in the form the corpus was counted in.
function find(word) {
  let form = (data.lowercase ? word.toLocaleLowerCase(data.language ?? "en") : word).normalize("NFC");
  form = form.replace(/ +/g, "_");
  if (data.foldNumbers && /^[+-]?[0-9]+([.,:/][0-9]+)*$/.test(form)) form = "<num>";
  return rows.get(word) ?? rows.get(form) ?? rows.get(respelt(form));
}

// Apostrophes, ligatures, the dot of İ and stress marks.
function respelt(form) {
  const plain = form.replace(/[’‘ʼ´׳]/g, "'").replace(/״/g, '"').replace(/i\u0307/g, "i");
  return plain.normalize("NFKC").replace(/(?<=[а-яёіїє])[\u0300\u0301]/gi, "");
}

function nearest(row) {
  const places = Array.from({ length: data.count }, (_, rank) => 4 * (row * data.count + rank));
  return places.map((place) => [pairs.getInt16(place, true), pairs.getInt16(place + 2, true) / 1000]);
}

function addItem(word, cosine) {
  const button = document.createElement("button");
  button.textContent = word;
  button.addEventListener("click", () => ask(word));
  const figure = document.createElement("span");
  figure.textContent = cosine;
  list.appendChild(document.createElement("li")).append(button, figure);
}

function show() {
  list.replaceChildren();
  note.textContent = "";
  const word = rows.has(box.value) ? box.value : box.value.trim(); // a word may hold a no-break space
  if (!word) return;
  const row = find(word);
  if (row === undefined) {
    const start = data.lowercase ? word.toLowerCase() : word;
    const longer = data.words.filter((other) => other.startsWith(start)).slice(0, data.count);
    note.textContent = "That word is not on this page." + (longer.length ? " These begin like it:" : "");
    for (const other of longer) addItem(other, "");
    return;
  }
  for (const [other, cosine] of nearest(row)) addItem(data.words[other], cosine.toFixed(3));
}

function ask(word) {
  box.value = word;
  show();
}

box.addEventListener("input", show);
show();
