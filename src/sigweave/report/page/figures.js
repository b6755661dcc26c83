// Tooltips, links to samples and downloads for the cohort's static figures.

const COORDINATE_SCALE = 10_000; // units across a figure's width or height, as in tooltips.py
const MAX_POINTER_DISTANCE = 10; // pixels
const TOOLTIP_OFFSET = 14; // pixels from the pointer

/** Return the distance from `value` to the interval from `start` to `end`; 0 inside it. */
function computeIntervalDistance(value, start, end) {
  return Math.max(start - value, 0, value - end);
}

/** Return the mark in `layers` nearest to the pointer, or null if none is within range. */
function findNearestMark(layers, image, { clientX, clientY }) {
  const bounds = image.getBoundingClientRect();
  const xScale = bounds.width / COORDINATE_SCALE; // pixels per unit
  const yScale = bounds.height / COORDINATE_SCALE;
  const pointerX = (clientX - bounds.left) / xScale;
  const pointerY = (bounds.bottom - clientY) / yScale;

  let nearestMark = null;
  let minDistance = MAX_POINTER_DISTANCE;
  for (const { boxes, columns, rows, samples } of layers) {
    boxes.forEach(([left, bottom, right, top], index) => {
      const xDistance = computeIntervalDistance(pointerX, left, right) * xScale;
      const yDistance = computeIntervalDistance(pointerY, bottom, top) * yScale;
      const distance = Math.hypot(xDistance, yDistance);
      if (distance < minDistance) {
        minDistance = distance;
        nearestMark = { columns, cells: rows[index], sample: samples[index] };
      }
    });
  }
  return nearestMark;
}

/** Display the non-empty cells of `mark` next to the pointer, within the viewport. */
function showTooltip(mark, { clientX, clientY }) {
  const tooltip = getElement("tooltip");
  tooltip.hidden = false;
  tooltip.replaceChildren();
  appendElement(tooltip, "strong", mark.sample);
  for (const [index, cell] of mark.cells.entries()) {
    if (cell) appendElement(tooltip, "div", `${mark.columns[index]}: ${cell}`);
  }
  const maxLeft = innerWidth - tooltip.offsetWidth - 20;
  const maxTop = innerHeight - tooltip.offsetHeight - 6;
  tooltip.style.left = `${Math.min(clientX + TOOLTIP_OFFSET, maxLeft)}px`;
  tooltip.style.top = `${Math.min(clientY + TOOLTIP_OFFSET, maxTop)}px`;
}

function hideTooltip() {
  getElement("tooltip").hidden = true;
}

async function loadImage(image, figureName) {
  const content = await readPayload(`${figureName}.svg`).blob();
  image.src = URL.createObjectURL(new Blob([content], { type: "image/svg+xml" }));
}

function bindPointerEvents(image, figureName) {
  const findMark = async (event) => {
    const layers = await loadJsonPayload(`${figureName}.tooltips`);
    return findNearestMark(layers, image, event);
  };
  image.onmousemove = async (event) => {
    const mark = await findMark(event);
    image.style.cursor = mark?.sample ? "pointer" : "";
    // The pointer may have left the image while the payload was decoded.
    if (mark && image.matches(":hover")) showTooltip(mark, event);
    else hideTooltip();
  };
  image.onmouseleave = hideTooltip;
  image.onclick = async (event) => {
    const mark = await findMark(event);
    if (mark?.sample) navigateToSample(mark.sample);
  };
}

function initialiseFigure(figure) {
  const figureName = figure.dataset.name;
  for (const button of figure.querySelectorAll(".downloads button")) {
    const fileName = `${figureName}.${button.value}`;
    button.onclick = async () => downloadFile(fileName, await readPayload(fileName).blob());
  }
  const image = figure.querySelector("img"); // null for a table
  if (image) {
    loadImage(image, figureName);
    bindPointerEvents(image, figureName);
  }
}

/** Open the collapsed `<details>` elements until printing ends. */
function expandDetailsForPrint() {
  const collapsedDetails = document.querySelectorAll("#cohort details:not([open])");
  const setOpen = (isOpen) => {
    for (const details of collapsedDetails) details.open = isOpen;
  };
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
}

for (const figure of document.querySelectorAll("figure[data-name]")) initialiseFigure(figure);
addEventListener("beforeprint", expandDetailsForPrint);
