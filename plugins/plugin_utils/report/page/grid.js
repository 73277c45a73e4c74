// Render the table of hosts and checks. The Tab key stops on the table once, and the arrow keys move between its
// cells.
const grid = document.getElementById("grid");
const PAGE_ROWS = 10;

function checkCell(host, chosen, check) {
  const worst = [...chosen, ...host.findings].find((finding) => finding.id === check);
  const node = element("td", `cell ${worst?.status ?? ""}`, MARKS[worst?.status]);
  node.dataset.check = check;
  node.title = node.ariaLabel = worst ? `${check}: ${worst.status}: ${worst.found}` : `${check}: not checked`;
  if (worst?.isNew) node.dataset.new = "";
  return node;
}

const FACTS = { driver: "Driver", toolkit: "Toolkit", gpus: "GPUs" };
const usual = Object.fromEntries(Object.keys(FACTS).map((key) => [key, usualValue(key)]));

function factCell(host, key) {
  const value = host[key], isOdd = value && value !== "?" && usual[key] && value !== usual[key];
  const node = element("td", `fact${host.lastKnown ? " stale" : ""}`, isOdd ? element("mark", "", value) : value ?? "–");
  if (isOdd) node.title = `Most hosts have ${usual[key]}`;
  if (host.lastKnown) node.title = `Last known, as of ${host.lastKnown} UTC`;
  return node;
}

function drawGrid(shown, rowCount) {
  const checks = [...new Set(shown.flatMap((row) => row.findings.map(({ id }) => id)))].sort();
  const withAge = shown.some(({ host }) => host.age);
  const head = element("tr", "",
    ...["Host", "Verdict", withAge && "Age"].filter(Boolean).map((title) => element("th", "", title)),
    ...checks.map((check) => element("th", "check", element("span", "", check))),
    ...Object.values(FACTS).map((title) => element("th", "fact", title)));
  const rows = shown.slice(0, rowCount).map(({ host, findings: chosen }) => {
    const name = element("th", "", element("span", "", host.name));
    Object.assign(name, { scope: "row", title: host.name });
    const row = element("tr", "", name, element("td", "", tag(host.verdict), host.reason && element("small", "reason", host.shortReason)),
      withAge && element("td", "quiet", host.age),
      ...checks.map((check) => checkCell(host, chosen, check)),
      ...Object.keys(FACTS).map((key) => factCell(host, key)));
    row.dataset.host = host.name;
    return row;
  });
  grid.replaceChildren(element("thead", "", head), element("tbody", "", ...rows));
  if (rows.length) rows[0].cells[0].tabIndex = 0;
}

function focusCell(cell) {
  grid.querySelector("[tabindex]")?.removeAttribute("tabindex");
  cell.tabIndex = 0;
  cell.focus();
}

function openCell(cell) {
  focusCell(cell);
  go({ host: cell.parentNode.dataset.host, finding: cell.dataset.check ?? "" });
}

grid.addEventListener("click", ({ target }) => {
  const cell = target.closest("tbody :is(th, td)");
  if (cell) openCell(cell);
});

grid.addEventListener("keydown", (event) => {
  const cell = event.target, { rows } = grid.tBodies[0], far = event.ctrlKey ? Infinity : 0;
  const step = {
    ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
    PageUp: [-PAGE_ROWS, 0], PageDown: [PAGE_ROWS, 0], Home: [-far, -Infinity], End: [far, Infinity],
  }[event.key];
  if (event.altKey || event.metaKey || !(step || event.key === "Enter" || event.key === " ")) return;
  event.preventDefault();
  if (!step) return openCell(cell);
  const nearest = (items, index) => items[Math.max(0, Math.min(items.length - 1, index))];
  const row = nearest(rows, cell.parentNode.sectionRowIndex + step[0]);
  focusCell(nearest(row.cells, cell.cellIndex + step[1]));
});
