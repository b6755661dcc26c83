// The spectrum and exposure charts of one sample. A chart is Plotly's `traces` and `layout`.

const TEXT_COLOUR = "#1d2330";
const FONT_SIZE = 12; // pixels, as are all sizes here
const CHARACTER_WIDTH = 0.62; // as a fraction of the font size
const SPECTRUM_HEIGHT = 200;
const AXIS_MARGIN = 60;
const MAX_CHANNEL_TICKS = 100;
const BAND_BOTTOM = 0.97; // fraction of the plot's height
const MIN_EXPOSURE_ROWS = 4; // so that a single bar does not fill the panel
const EXPOSURE_LABEL_FRACTION = 0.5; // of the chart's width, at most

/** Escape `text` for Plotly, which interprets HTML tags in labels. */
function escapeHtml(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Return `text` escaped and broken into lines of `maxLength`, at spaces where possible. */
function wrapLabel(text, maxLength) {
  const linePattern = new RegExp(`\\S.{0,${maxLength - 1}}(?=\\s|$)|\\S{${maxLength}}`, "gu");
  return (text.match(linePattern) ?? []).map(escapeHtml).join("<br>");
}

function formatHoverText(...lines) {
  return lines.map(escapeHtml).join("<br>");
}

function formatMutations(count) {
  return formatRounded(count, count < 100 ? 1 : 0);
}

function formatInterval({ mutations, lower, upper }) {
  return `${formatMutations(mutations)} (${formatMutations(lower)} to ${formatMutations(upper)})`;
}

function buildAxis(options) {
  return { fixedrange: true, showgrid: false, zeroline: false, ...options };
}

function buildLayout(options) {
  return {
    font: { family: "sans-serif", size: FONT_SIZE, color: TEXT_COLOUR },
    hoverlabel: { align: "left", bgcolor: "white", font: { color: TEXT_COLOUR } },
    showlegend: false,
    hovermode: "closest",
    ...options,
  };
}

/** Return a borderless rectangle. x is in data coordinates, and y a fraction of the height. */
function buildRectangle(options) {
  return { type: "rect", yref: "paper", line: { width: 0 }, ...options };
}

/** Return an object for each of a fit's exposure rows, from `_encode_exposures` in samples.py. */
function decodeExposures(fit, rows = []) {
  return rows.map(([signatureIndex, mutations, lower, upper, isUncertain]) => {
    const name = fit.names[signatureIndex];
    return {
      label: isUncertain ? `${name}*` : name,
      colour: fit.colours[signatureIndex],
      spectrum: fit.spectra[signatureIndex],
      name,
      mutations,
      lower,
      upper,
      isUncertain: Boolean(isUncertain),
    };
  });
}

/** Merge consecutive bars with the same group and band colour into bands. */
function groupIntoBands(bars) {
  const bands = [];
  for (const [index, { group, bandColour }] of bars.entries()) {
    const lastBand = bands.at(-1);
    if (lastBand?.colour === bandColour && lastBand.title === group) {
      lastBand.lastIndex = index;
    } else {
      bands.push({ title: group, colour: bandColour, firstIndex: index, lastIndex: index });
    }
  }
  return bands;
}

/** Return the layout's `shapes` and `annotations` for the bands and sections above a spectrum. */
function buildSpectrumHeader({ bars, sections }) {
  const bands = groupIntoBands(bars);
  const buildAnnotation = ({ title, firstIndex, lastIndex }, y, yanchor) => ({
    text: escapeHtml(title),
    x: (firstIndex + lastIndex) / 2,
    y,
    yref: "paper",
    yanchor,
    showarrow: false,
  });

  const annotations = bands.map((band) => buildAnnotation(band, 1, "bottom"));
  let firstIndex = 0;
  for (const [title, barCount] of sections) {
    const lastIndex = firstIndex + barCount - 1;
    annotations.push(buildAnnotation({ title, firstIndex, lastIndex }, BAND_BOTTOM, "top"));
    firstIndex += barCount;
  }
  const shapes = bands.map((band) =>
    buildRectangle({
      x0: band.firstIndex - 0.5,
      x1: band.lastIndex + 0.5,
      y0: BAND_BOTTOM,
      y1: 1,
      fillcolor: band.colour,
    }),
  );
  return { shapes, annotations };
}

function buildCountTrace(bars, counts, fittedCounts) {
  return {
    type: "bar",
    x: [...counts.keys()],
    y: counts,
    marker: { color: bars.map((bar) => bar.colour) },
    hoverinfo: "text",
    hovertext: bars.map((bar, index) =>
      formatHoverText(
        bar.channel,
        `Observed: ${formatValue(counts[index])}`,
        `Reconstructed: ${formatMutations(fittedCounts[index])}`,
      ),
    ),
  };
}

function buildReconstructionTrace(fittedCounts) {
  return {
    mode: "markers",
    x: [...fittedCounts.keys()],
    y: fittedCounts,
    marker: { size: 5, color: "white", line: { color: "black", width: 1 } },
    hoverinfo: "skip",
  };
}

function buildExposureTrace(exposures) {
  return {
    type: "bar",
    orientation: "h",
    x: exposures.map((exposure) => exposure.mutations),
    y: [...exposures.keys()],
    marker: { color: exposures.map((exposure) => exposure.colour) },
    hoverinfo: "text",
    hovertext: exposures.map((exposure) =>
      formatHoverText(exposure.label, `Exposure (95% interval): ${formatInterval(exposure)}`),
    ),
    error_x: {
      array: exposures.map(({ mutations, upper }) => upper - mutations),
      arrayminus: exposures.map(({ mutations, lower }) => mutations - lower),
      color: TEXT_COLOUR,
      thickness: 1,
      width: 2,
    },
  };
}

/** Return the count in each of `channelCount` channels that `exposures` predict. */
function computeFittedCounts(exposures, channelCount) {
  return Array.from({ length: channelCount }, (_, index) =>
    computeSum(exposures.map(({ mutations, spectrum }) => mutations * spectrum[index])),
  );
}

/** Return the chart of a sample's `counts` by channel, and of their reconstruction if any. */
function buildSpectrumChart(alphabet, counts, fittedCounts, width) {
  const { bars } = alphabet;
  const tickStep = Math.ceil(bars.length / MAX_CHANNEL_TICKS);
  const tickIndices = [...bars.keys()].filter((index) => index % tickStep === 0);
  const fontSize = Math.min((width - AXIS_MARGIN) / tickIndices.length, FONT_SIZE);
  const maxTickLength = Math.max(...bars.map((bar) => bar.tickLabel.length));
  const bottomMargin = 12 + CHARACTER_WIDTH * fontSize * maxTickLength;
  const traces = [buildCountTrace(bars, counts, fittedCounts)];
  if (fittedCounts.some(Boolean)) traces.push(buildReconstructionTrace(fittedCounts));
  const layout = buildLayout({
    width,
    height: SPECTRUM_HEIGHT + bottomMargin,
    margin: { l: AXIS_MARGIN, r: 0, t: 20, b: bottomMargin },
    ...buildSpectrumHeader(alphabet),
    xaxis: buildAxis({
      range: [-0.6, bars.length - 0.4],
      tickangle: -90,
      ticks: "outside",
      ticklen: 3,
      tickcolor: "white",
      tickfont: { family: "monospace", size: fontSize },
      tickvals: tickIndices,
      ticktext: tickIndices.map((index) => escapeHtml(bars[index].tickLabel)),
    }),
    yaxis: buildAxis({
      title: { text: alphabet.axisTitle },
      showgrid: true,
      range: [0, 1.2 * Math.max(...counts, ...fittedCounts)],
      nticks: 4,
    }),
  });
  return { traces, layout };
}

/** Return a bar chart of `exposures` with their intervals. Long labels are wrapped, never cut. */
function buildExposureChart(alphabet, exposures, width) {
  const maxLineLength = Math.floor((EXPOSURE_LABEL_FRACTION * width) / CHARACTER_WIDTH / FONT_SIZE);
  const labels = exposures.map((exposure) => wrapLabel(exposure.label, maxLineLength));
  const lineCount = Math.max(...labels.map((label) => label.split("<br>").length));
  const rowCount = Math.max(exposures.length, MIN_EXPOSURE_ROWS);
  const layout = buildLayout({
    width,
    height: 45 + rowCount * (1.3 * FONT_SIZE * lineCount + 3),
    margin: { l: AXIS_MARGIN, r: 15, t: 5, b: 40 },
    xaxis: buildAxis({
      title: { text: alphabet.axisTitle, standoff: 4 },
      showgrid: true,
      rangemode: "tozero",
      nticks: 5,
      tickangle: 0,
    }),
    yaxis: buildAxis({
      automargin: true,
      ticklabelstandoff: 4,
      range: [rowCount - 0.5, -0.5],
      tickvals: [...exposures.keys()],
      ticktext: labels,
    }),
  });
  return { traces: [buildExposureTrace(exposures)], layout };
}
