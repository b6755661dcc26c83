// Renders the page of one sample, from the data of samples.py.

const PRINTABLE_AREA = { width: 700, height: 950 }; // pixels; fits both A4 and Letter
const CALL_COLUMNS = ["Process", "Call", "Probability", "Evidence"];
const COLLAPSED_CALL_LABELS = { absent: "Absent", undetermined: "Undetermined" };
const SPECTRUM_LEGEND =
  "In each spectrum, bars are the observed counts and circles are the counts reconstructed from " +
  "the fitted signatures. Error bars on exposures are 95% intervals.";
const UNCERTAIN_EXPOSURE_NOTE =
  "* The evidence is insufficient to call this signature present in this tumour.";

let plotlyPromise;
let latestRenderId = 0;
let openCharts = []; // results of `appendChart`

/** Decompress and run the embedded Plotly script, on the first call only. */
function loadPlotly() {
  plotlyPromise ??= readPayload("plotly")
    .text()
    .then((source) => appendElement(document.head, "script", source));
  return plotlyPromise;
}

function cloneTemplate(id) {
  return getElement(id).content.cloneNode(true);
}

/** Append a table with the header `columnNames`, and return its empty body. */
function appendTable(parent, columnNames, className = "") {
  const table = appendElement(parent, "table", "", { className });
  const headerRow = table.createTHead().insertRow();
  for (const name of columnNames) appendElement(headerRow, "th", name, { scope: "col" });
  return table.createTBody();
}

function appendCallTable(parent, processCalls) {
  const tableBody = appendTable(parent, CALL_COLUMNS, "process-calls");
  for (const { process, call, probability, evidence } of processCalls) {
    const row = appendElement(tableBody, "tr", "", { className: call });
    const cells = [process, call, formatRounded(probability, 3, 1), evidence];
    for (const text of cells) appendElement(row, "td", text);
  }
}

/** HRD and MMRD guide treatment, so they are displayed whatever their call. */
function isPrimaryCall({ process, call }) {
  return call === "present" || /\((HRD|MMRD)\)/.test(process);
}

/** Return a sentence for each call in `COLLAPSED_CALL_LABELS` that lists its processes. */
function summariseCalls(processCalls) {
  const sentences = [];
  for (const [call, label] of Object.entries(COLLAPSED_CALL_LABELS)) {
    const matchingCalls = processCalls.filter((processCall) => processCall.call === call);
    const processNames = matchingCalls.map((processCall) => processCall.process);
    if (processNames.length) sentences.push(`${label}: ${processNames.join(", ")}.`);
  }
  return sentences.join(" ");
}

/** Append the primary calls by descending probability, and the rest in a collapsed table. */
function appendProcessCalls(parent, rows) {
  const processCalls = rows.map(([process, call, probability, evidence]) => ({
    process,
    call,
    probability,
    evidence,
  }));
  const primaryCalls = processCalls.filter(isPrimaryCall);
  primaryCalls.sort((left, right) => right.probability - left.probability);
  appendCallTable(parent, primaryCalls);

  const collapsedCalls = processCalls.filter((processCall) => !isPrimaryCall(processCall));
  if (collapsedCalls.length) {
    const details = appendElement(parent, "details");
    const summary = appendElement(details, "summary", summariseCalls(collapsedCalls));
    summary.append(cloneTemplate("validation-note"));
    appendCallTable(details, collapsedCalls);
  }
  parent.append(cloneTemplate("research-disclaimer"));
}

async function exportSvg(plotElement) {
  const { width, height } = plotElement.layout;
  const dataUrl = await Plotly.toImage(plotElement, { format: "svg", width, height });
  return decodeURIComponent(dataUrl.slice(dataUrl.indexOf(",") + 1));
}

/** Append a figure with `title` and an empty group of download buttons, and return it. */
function appendFigure(parent, title) {
  const figure = appendElement(parent, "figure");
  appendElement(figure, "span", "", { className: "downloads" });
  appendElement(figure, "h3", title);
  return figure;
}

function appendTableButton(figure, fileName, buildTable) {
  const button = appendElement(figure.querySelector(".downloads"), "button", "Table");
  button.onclick = () => downloadFile(fileName, formatTsv(buildTable()));
}

/**
 * Append a figure for the chart `buildChart(width)`, and return its `plotElement` and `draw`.
 *
 * Call `draw` once the page is complete, because the width depends on the neighbouring figures.
 */
function appendChart(parent, buildChart, { fileStem, title, caption, buildTable, onFirstDraw }) {
  const figure = appendFigure(parent, title);
  const plotElement = appendElement(figure, "div", "", { className: "chart" });
  if (caption) appendElement(figure, "figcaption", caption);
  const svgButton = appendElement(figure.querySelector(".downloads"), "button", "SVG");
  svgButton.onclick = async () => downloadFile(`${fileStem}.svg`, await exportSvg(plotElement));
  appendTableButton(figure, `${fileStem}.tsv`, buildTable);

  const config = { displayModeBar: false, doubleClick: false, showTips: false, typesetMath: false };
  const draw = () => {
    const isFirstDraw = !plotElement.data;
    const { traces, layout } = buildChart(figure.clientWidth);
    const promise = Plotly.react(plotElement, traces, layout, config);
    if (isFirstDraw) onFirstDraw?.();
    return promise;
  };
  return { plotElement, draw };
}

/** Draw the charts whose width differs from that of their figure. Resolves when they are drawn. */
function drawCharts() {
  const isOutdated = ({ plotElement }) =>
    plotElement.layout?.width !== plotElement.parentElement.clientWidth;
  return Promise.all(openCharts.filter(isOutdated).map((chart) => chart.draw()));
}

function appendSpectrumChart(parent, alphabet, counts, exposures, fileStem) {
  const fittedCounts = computeFittedCounts(exposures, counts.length);
  const buildChart = (width) => buildSpectrumChart(alphabet, counts, fittedCounts, width);
  return appendChart(parent, buildChart, {
    fileStem,
    title: `${alphabet.title}: ${formatValue(computeSum(counts))}`,
    buildTable: () => [
      ["channel", "mutations", "fitted"],
      ...alphabet.bars.map((bar, index) => {
        return [bar.channel, counts[index], Number(fittedCounts[index].toPrecision(4))];
      }),
    ],
  });
}

function appendExposureChart(parent, alphabet, exposures, fileStem) {
  return appendChart(parent, (width) => buildExposureChart(alphabet, exposures, width), {
    fileStem: `${fileStem}.exposures`,
    title: `Exposures to ${alphabet.fits[0].kind} signatures`,
    caption: exposures.some((exposure) => exposure.isUncertain) ? UNCERTAIN_EXPOSURE_NOTE : "",
    buildTable: () => [
      ["signature", "mutations", "lower", "upper", "uncertain"],
      ...exposures.map(({ name, mutations, lower, upper, isUncertain }) => {
        return [name, mutations, lower, upper, isUncertain];
      }),
    ],
  });
}

/** Plot the spectrum and the first fit of `alphabet`, and list a second fit, which is de novo. */
function appendAlphabetCharts(parent, sample, alphabet) {
  const { counts, exposuresByFit } = sample.alphabets[alphabet.name];
  const [plottedFit, listedFit] = alphabet.fits;
  const exposures = decodeExposures(plottedFit, exposuresByFit[0]);
  const fileStem = `${sample.name}.${alphabet.name}`;
  const row = appendElement(parent, "div", "", { className: "chart-row" });
  const charts = [appendSpectrumChart(row, alphabet, counts, exposures, fileStem)];
  if (exposures.length) charts.push(appendExposureChart(row, alphabet, exposures, fileStem));

  const entries = decodeExposures(listedFit, exposuresByFit[1]).map(
    (exposure) => `${exposure.label}: ${formatInterval(exposure)}`,
  );
  if (entries.length) {
    const text = `Exposures to de novo signatures, with 95% intervals. ${entries.join(" · ")}.`;
    appendElement(row, "small", text);
  }
  return charts;
}

function appendSampleHeader(parent, sample) {
  const heading = appendElement(parent, "h1", sample.name, { tabIndex: -1 });
  heading.focus({ preventScroll: true });
  parent.append(cloneTemplate("sample-subtitle"));
  appendElement(parent, "p", sample.summary.join(" · "));
  if (sample.warnings.length) {
    appendElement(parent, "p", sample.warnings.join(" "), { className: "warnings" });
  }
}

/** Append the figures of `sample`, and return their charts, which are not yet drawn. */
function appendSampleCharts(parent, sample, sharedData) {
  const alphabets = sharedData.alphabets.filter((alphabet) => alphabet.name in sample.alphabets);
  const charts = alphabets.flatMap((alphabet) => appendAlphabetCharts(parent, sample, alphabet));
  const legend = alphabets.length ? SPECTRUM_LEGEND : "This sample has no mutations to plot.";
  appendElement(parent, "small", legend);
  if (sample.rainfall?.distances.length) {
    charts.push(appendRainfall(parent, sample, sharedData.rainfall));
  }
  return charts;
}

/** Return the record of the sample at `sampleIndex`, decoding only the chunk that contains it. */
async function loadSample(sampleIndex, samplesPerChunk) {
  const chunkIndex = Math.floor(sampleIndex / samplesPerChunk);
  const chunk = await loadJsonPayload(`samples-${chunkIndex}`);
  return chunk[sampleIndex % samplesPerChunk];
}

/** Empty and hide the sample page, and cancel a render that is still loading its data. */
function closeSamplePage() {
  latestRenderId++;
  const content = getElement("sample-content");
  for (const { plotElement } of openCharts) Plotly.purge(plotElement);
  openCharts = [];
  content.replaceChildren();
  content.ariaBusy = "true";
  getElement("sample-page").hidden = true;
}

/** Display the page of the sample at `sampleIndex`, in place of any open one. */
async function openSamplePage(sampleIndex) {
  closeSamplePage();
  const renderId = latestRenderId;
  getElement("sample-page").hidden = false;

  const sharedData = await loadJsonPayload("shared");
  const samplePromise = loadSample(sampleIndex, sharedData.samplesPerChunk);
  const [sample] = await Promise.all([samplePromise, loadPlotly()]);
  if (renderId !== latestRenderId) return;

  const content = getElement("sample-content");
  appendSampleHeader(content, sample);
  if (sample.processCalls.length) appendProcessCalls(content, sample.processCalls);
  openCharts = appendSampleCharts(content, sample, sharedData);
  await drawCharts();
  content.ariaBusy = "false";
}

/** Switch to the compact layout, and set the zoom at which it prints on one sheet. */
function enterPrintLayout() {
  const content = getElement("sample-content");
  content.classList.add("print-layout");
  drawCharts();
  const widthRatio = PRINTABLE_AREA.width / content.offsetWidth;
  const heightRatio = PRINTABLE_AREA.height / content.offsetHeight;
  content.style.setProperty("--print-zoom", Math.min(widthRatio, heightRatio));
}

function leavePrintLayout() {
  getElement("sample-content").classList.remove("print-layout");
  drawCharts();
}

getElement("print-sample").onclick = () => print();
addEventListener("beforeprint", enterPrintLayout);
addEventListener("afterprint", leavePrintLayout);
addEventListener("resize", drawCharts);
