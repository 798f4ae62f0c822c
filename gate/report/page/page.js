// The report's flame graph and sortable table. Names reach the page only as textContent.

/** @typedef {[name: string, trend: number, role: number, isRemoved: boolean]} FunctionRow */
/** @typedef {[parent: number, func: number, baseline: number, candidate: number]} NodeRow */
/**
 * Function 0 and node 0 are the root, which `nodes` leaves out. Costs are each node's own.
 * @typedef {{functions: FunctionRow[], nodes: NodeRow[], sampleCost: number}} Graph
 */
/**
 * @typedef {object} Frame
 * @property {FunctionRow} func
 * @property {Frame | null} parent
 * @property {Map<number, Frame>} children
 * @property {boolean} isInMove Below moved cost, so it can change without its function changing.
 * @property {number} baseline With the frames below it, as are `candidate` and `width`.
 * @property {number} candidate
 * @property {number} width Each stack counts as on its costlier side, so removed code shows.
 */

const ROW_HEIGHT = 19;
const NARROWEST_FRAME = 0.001;
const NARROWEST_LABEL = 0.02;
const STANDARD_ERRORS = 3;
// Where the shades deepen, as in svg.c.
const CLEAR_CHANGE = 0.05;
const STRONG_CHANGE = 0.15;
// From flame.h.
const Role = { NONE: 0, MOVED: 1, BLAMED: 3 };
const HINT = "Click a frame to zoom in, and one above it to zoom out.";

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {number} fraction */
function percent(fraction) {
  const value = fraction * 100;
  return `${Math.abs(value) >= 10 ? value.toFixed(0) : Number(value.toPrecision(2))}%`;
}

/**
 * @param {FunctionRow} func
 * @param {Frame | null} parent
 * @returns {Frame}
 */
function newFrame(func, parent) {
  const [, , role] = func;
  const isInMove = role === Role.NONE ? Boolean(parent?.isInMove) : role === Role.MOVED;
  return { func, parent, isInMove, children: new Map(), baseline: 0, candidate: 0, width: 0 };
}

/**
 * @param {Graph} graph
 * @param {boolean} isInverted Whether stacks start at their leaf.
 */
function buildTree({ functions, nodes }, isInverted) {
  const root = newFrame(functions[0], null);
  for (const node of nodes) {
    const [, , baseline, candidate] = node;
    if (baseline + candidate === 0) continue;

    const stack = [];
    for (let at = node; at; at = nodes[at[0] - 1]) stack.push(at[1]);
    let leaf = root;
    for (const func of isInverted ? stack : stack.reverse()) {
      const child = leaf.children.get(func) ?? newFrame(functions[func], leaf);
      leaf.children.set(func, child);
      leaf = child;
    }
    for (const frame of lineage(leaf)) {
      frame.baseline += baseline;
      frame.candidate += candidate;
      frame.width += Math.max(baseline, candidate);
    }
  }
  return root;
}

/**
 * The frame and all above it, from the root down.
 * @param {Frame} frame
 */
function lineage(frame) {
  const frames = [frame];
  for (let at = frame.parent; at; at = at.parent) frames.push(at);
  return frames.reverse();
}

/**
 * The rule of flame_is_significant(), for frames that inverting has merged too.
 * @param {Frame} frame
 * @param {number} sampleCost
 */
function showsTrend({ func: [, trend, role], isInMove, baseline, candidate }, sampleCost) {
  const noise = role === Role.NONE ? Math.sqrt((baseline + candidate) * sampleCost) : 0;
  return !isInMove && trend * (candidate - baseline) > STANDARD_ERRORS * noise;
}

/** @param {Frame} frame */
function shade({ baseline, candidate }) {
  const size = Math.abs(candidate - baseline) / Math.min(baseline, candidate);
  const step = 1 + Number(size >= CLEAR_CHANGE) + Number(size >= STRONG_CHANGE);
  return `${candidate > baseline ? "rise" : "fall"}${step}`;
}

/** @param {Frame} frame */
function describeChange({ baseline, candidate }) {
  if (baseline === 0) return "new";
  if (candidate === 0) return "gone";
  return (candidate > baseline ? "+" : "") + percent(candidate / baseline - 1);
}

class FlameGraph {
  /** @param {HTMLElement} area */
  constructor(area) {
    this.area = area;
    /** @type {Graph} */
    this.graph = JSON.parse(area.dataset.graph ?? "");
    this.search = element("search", HTMLInputElement);
    this.invert = element("invert", HTMLButtonElement);
    this.reset = element("reset", HTMLButtonElement);
    this.detail = element("detail", HTMLElement);
    this.root = buildTree(this.graph, false);
    this.focus = this.root;

    this.search.addEventListener("input", () => this.draw());
    this.invert.addEventListener("click", () => this.turnOver());
    this.reset.addEventListener("click", () => this.zoom(this.root));
    area.addEventListener("mouseleave", () => (this.detail.textContent = HINT));
    document.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.zoom(this.root);
    });
  }

  turnOver() {
    const isInverted = this.invert.getAttribute("aria-pressed") !== "true";
    this.invert.setAttribute("aria-pressed", String(isInverted));
    this.root = buildTree(this.graph, isInverted);
    this.zoom(this.root);
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.focus = frame;
    this.reset.disabled = frame === this.root;
    this.detail.textContent = HINT;
    this.draw();
  }

  /** @param {Frame} frame */
  matches({ func: [name], parent }) {
    const query = this.search.value.toLowerCase();
    return parent !== null && query !== "" && name.toLowerCase().includes(query);
  }

  /** @param {{baseline: number, candidate: number}} cost */
  describeCost({ baseline, candidate }) {
    const whole = this.root.baseline || this.root.candidate;
    return `${percent(baseline / whole)} → ${percent(candidate / whole)} of the baseline`;
  }

  /** The cost of the stacks that have a match, each counted once. */
  matchedCost() {
    const sum = { baseline: 0, candidate: 0 };
    const pending = [this.root];
    for (let frame; (frame = pending.pop()); ) {
      if (this.matches(frame)) {
        sum.baseline += frame.baseline;
        sum.candidate += frame.candidate;
      } else {
        pending.push(...frame.children.values());
      }
    }
    return sum;
  }

  /**
   * @param {Frame} frame
   * @param {number} depth
   * @param {number} left A fraction of the graph's width, as is `width`.
   * @param {number} width
   */
  makeButton(frame, depth, left, width) {
    const [name, , role, isRemoved] = frame.func;
    const change = describeChange(frame);
    const isSignificant = showsTrend(frame, this.graph.sampleCost);
    const doubt = isSignificant || !frame.parent ? "" : ", not significant";
    const button = document.createElement("button");
    const explain = () => (this.detail.textContent = button.title);

    button.title = `${name}: ${this.describeCost(frame)} (${change}${doubt})`;
    if (width >= NARROWEST_LABEL) {
      button.textContent = isSignificant ? `${name} ${change}` : name;
    } else {
      button.tabIndex = -1;
    }
    button.classList.add(isSignificant ? shade(frame) : "same");
    button.classList.toggle("blamed", role === Role.BLAMED);
    button.classList.toggle("removed", isRemoved);
    button.classList.toggle("match", this.matches(frame));
    button.style.top = `${depth * ROW_HEIGHT}px`;
    button.style.left = `${left * 100}%`;
    button.style.width = `${width * 100}%`;
    button.addEventListener("click", () => this.zoom(frame));
    button.addEventListener("mouseenter", explain);
    button.addEventListener("focus", explain);
    return button;
  }

  draw() {
    const sheet = document.createElement("div");
    const callers = lineage(this.focus).slice(0, -1);
    const pending = [{ frame: this.focus, depth: callers.length, left: 0 }];
    let rows = 0;

    callers.forEach((frame, depth) => {
      sheet.appendChild(this.makeButton(frame, depth, 0, 1)).classList.add("caller");
    });
    for (const { frame, depth, left } of pending) {
      let edge = left;
      sheet.append(this.makeButton(frame, depth, left, frame.width / this.focus.width));
      rows = depth + 1;
      for (const child of [...frame.children.values()].sort((a, b) => b.width - a.width)) {
        if (child.width / this.focus.width < NARROWEST_FRAME) break;
        pending.push({ frame: child, depth: depth + 1, left: edge });
        edge += child.width / this.focus.width;
      }
    }
    sheet.style.height = `${rows * ROW_HEIGHT}px`;
    this.area.replaceChildren(sheet);
    this.showMatches();
  }

  showMatches() {
    const cost = this.matchedCost();
    const isSearching = this.search.value !== "";
    const summary = cost.baseline + cost.candidate > 0 ? this.describeCost(cost) : "No match";

    this.area.classList.toggle("searching", isSearching);
    element("matches", HTMLOutputElement).textContent = isSearching ? summary : "";
  }
}

/**
 * Sorts by name in the first column and by number in the others, where empty cells go last.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} head
 */
function sortBy(table, head) {
  const column = head.cellIndex;
  const order = head.getAttribute("aria-sort");
  const isAscending = order ? order === "descending" : column === 0;
  const sign = isAscending ? 1 : -1;
  /** @param {HTMLTableRowElement} row */
  const number = (row) => Number(row.cells[column].dataset.value ?? sign * Number.MAX_VALUE);
  /** @param {HTMLTableRowElement} row */
  const name = (row) => row.cells[0].textContent ?? "";
  const rows = [...table.tBodies[0].rows];

  rows.sort((a, b) => sign * (column ? number(a) - number(b) : name(a).localeCompare(name(b))));
  table.tBodies[0].append(...rows);
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
}

const area = document.getElementById("flame");
if (area) {
  const flame = new FlameGraph(area);
  flame.zoom(flame.root);
}

const table = document.getElementById("functions");
if (table instanceof HTMLTableElement) {
  for (const head of table.rows[1].cells) {
    head.addEventListener("click", () => sortBy(table, head));
  }
}
