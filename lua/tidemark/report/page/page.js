"use strict";

const ROWS_AT_FIRST = 50;
const ROWS_AT_A_TIME = 500;
const LEAST_ROWS_FOR_FILTER = 6;
const MISSING = "–";
const SIZE = /^(\d+\.?\d*) ?([KMGTP])(?:i?B)?$/i;
const collator = new Intl.Collator("en", { numeric: true });

function create(name, properties) {
  return Object.assign(document.createElement(name), properties);
}

// A number if the cell holds one or a size such as 64M, else its text; null if it is empty.
function sortKey(cell) {
  const text = cell.textContent;
  if (text === MISSING) return null;
  const size = SIZE.exec(text);
  if (size) return size[1] * 1024 ** (1 + "KMGTP".indexOf(size[2].toUpperCase()));
  const isNumber = !cell.classList.contains("words") || /^\d+$/.test(text);
  const number = isNumber ? parseFloat(text.replace("~", "")) : NaN;
  return Number.isNaN(number) ? text : number;
}

// Numbers come before text, and empty cells last in either direction.
function compareKeys(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a !== typeof b) return typeof a === "number" ? -direction : direction;
  return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}

class Table {
  constructor(root) {
    this.body = root.querySelector("tbody");
    this.headers = [...root.querySelectorAll("th")];
    this.titles = this.headers.map((header) => header.textContent.toLowerCase());
    this.count = root.querySelector(".count");
    this.rows = [...this.body.rows, ...root.querySelector("template").content.children];
    this.texts = new Map();
    this.terms = [];
    this.rowsAtFirst = Math.max(ROWS_AT_FIRST, this.body.rows.length);
    this.limit = this.rowsAtFirst;
    this.more = create("button", { textContent: "Show more" });
    this.more.onclick = () => this.show(this.limit + ROWS_AT_A_TIME);
    for (const [column, header] of this.headers.entries()) this.addSorting(header, column);
    if (this.rows.length >= LEAST_ROWS_FOR_FILTER) this.addFilter(root);
    this.show(this.limit);
  }

  addSorting(header, column) {
    const button = create("button", { textContent: header.textContent });
    button.onclick = () => this.sort(column, header.ariaSort === "ascending" ? -1 : 1);
    header.replaceChildren(button);
  }

  addFilter(root) {
    const input = create("input", { type: "search", ariaLabel: "Filter the rows" });
    input.placeholder = "Filter: words, or column=value";
    input.oninput = () => {
      this.terms = input.value.toLowerCase().split(/\s+/).filter(Boolean);
      this.show(this.rowsAtFirst);
    };
    root.prepend(input);
  }

  sort(column, direction) {
    const keyed = this.rows.map((row) => ({ row, key: sortKey(row.cells[column]) }));
    keyed.sort((a, b) => compareKeys(a.key, b.key, direction));
    this.rows = keyed.map(({ row }) => row);
    for (const header of this.headers) header.ariaSort = null;
    this.headers[column].ariaSort = direction > 0 ? "ascending" : "descending";
    this.show(this.limit);
  }

  textsOf(row) {
    if (!this.texts.has(row)) {
      const texts = [];
      for (let cell = row.firstChild; cell; cell = cell.nextSibling) {
        texts.push(cell.textContent.toLowerCase());
      }
      this.texts.set(row, texts);
    }
    return this.texts.get(row);
  }

  // "size=1M" wants exactly that in one column; any other term may stand anywhere.
  testOf(term) {
    const [, title, value] = /^([^=]*)=?(.*)$/.exec(term);
    const column = value ? this.titles.findIndex((one) => one.split(" ")[0] === title) : -1;
    if (column < 0) return (texts) => texts.some((text) => text.includes(term));
    return (texts) => texts[column] === value || texts[column].startsWith(`${value} `);
  }

  show(limit) {
    const tests = this.terms.map((term) => this.testOf(term));
    const matching = this.rows.filter((row) => tests.every((test) => test(this.textsOf(row))));
    const shown = matching.slice(0, limit);
    this.limit = limit;
    this.body.replaceChildren(...shown);
    let words = shown.length < matching.length ? `${shown.length} of ${matching.length} rows` : "";
    if (tests.length > 0) {
      const found = `${matching.length} of ${this.rows.length} rows match ${this.terms.join(" ")}`;
      words = words ? `${found}; showing ${shown.length}` : found;
    }
    this.count.replaceChildren(words, ...(shown.length < matching.length ? [this.more] : []));
  }
}

// The picture carries its own colours for a white page, so nothing of this page goes with it.
function addSaving(figure) {
  const picture = figure.querySelector("svg");
  const button = create("button", { textContent: "Save SVG" });
  button.onclick = () => {
    const file = new Blob([new XMLSerializer().serializeToString(picture)], {
      type: "image/svg+xml",
    });
    const name = picture.getAttribute("aria-label").replace(/[^\p{L}\p{N}=.]+/gu, "-");
    create("a", { href: URL.createObjectURL(file), download: `${name.slice(0, 100)}.svg` }).click();
  };
  figure.append(button);
}

const tables = [...document.querySelectorAll(".table")].map((root) => new Table(root));
document.querySelectorAll(".chart").forEach(addSaving);

// Paper has no button for more.
addEventListener("beforeprint", () => {
  for (const table of tables) table.show(Math.max(table.limit, ROWS_AT_A_TIME));
});
