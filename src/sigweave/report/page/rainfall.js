// The rainfall plot and the kataegis table of one sample, from the data of rainfall.py.
// An `x` is an offset along all contigs end to end. Positions and distances are in base pairs.

const MIN_LABELLED_CONTIG_WIDTH = 14; // pixels
const KATAEGIS_MARKER_Y = 0.4; // below the minimum distance of 1 bp
const MAX_LEGEND_LINE_LENGTH = 44;
const MIN_BAND_FRACTION = 0.001; // of the visible range
const MIN_VIEW_LENGTH = 50;
const POSITION_TICK_SPACING = 130; // pixels, at least
const MAX_COLOURED_SIGNATURES = 7; // more colours cannot be told apart in small points
const OTHER_SIGNATURES = { name: "Other signatures", colour: "#c4c8cf" };
const MAX_PRINTED_EVENTS = 10; // as in report.css
const EVENT_COLUMNS = [
  "Event",
  "Chromosome",
  "Start",
  "End",
  "Mutations",
  "Predominant substitution",
  "Predominant signature",
];

/** Return a map from each contig's name to its `name`, `length` and `offset`. */
function layOutContigs(contigs) {
  const contigByName = new Map();
  let offset = 0;
  for (const { name, length } of contigs) {
    contigByName.set(name, { name, length, offset });
    offset += length;
  }
  return contigByName;
}

/** Return an object for each point, from `_encode_batch` in rainfall.py. */
function decodePoints(rainfall, { substitutions, signatures }, contigByName) {
  let position = 0;
  return rainfall.distances.map((distance, index) => {
    position += rainfall.skips[index] + distance;
    const contig = contigByName.get(rainfall.contigNames[rainfall.contigIndices[index]]);
    return {
      contig,
      position,
      distance,
      x: contig.offset + position,
      substitution: substitutions[rainfall.substitutionIndices[index]],
      signature: signatures[rainfall.signatureIndices[index]],
    };
  });
}

/** Return an object for each `_KataegisEvent` of rainfall.py, numbered from 1 along the genome. */
function decodeEvents(rainfall, { substitutions, signatures }, contigByName) {
  const events = rainfall.kataegis.map((row) => {
    const [contigName, start, end, mutationCount, ...predominant] = row;
    const [substitutionIndex, substitutionCount, signatureIndex, signatureCount] = predominant;
    const contig = contigByName.get(contigName);
    return {
      contig,
      start,
      end,
      mutationCount,
      x: contig.offset + (start + end) / 2,
      substitution: substitutions[substitutionIndex].name,
      substitutionCount,
      signature: signatures[signatureIndex].name,
      signatureCount,
    };
  });
  events.sort((left, right) => left.x - right.x);
  return events.map((event, index) => ({ ...event, number: index + 1 }));
}

function formatRegion(contig, start, end) {
  return `${contig.name}:${formatValue(start)}-${formatValue(end)}`;
}

/** Return `[{ name, colour }, points]` for the most frequent signatures, and for the others. */
function groupBySignature(points) {
  const groups = [...Map.groupBy(points, (point) => point.signature)];
  groups.sort(([, left], [, right]) => right.length - left.length);
  if (groups.length <= MAX_COLOURED_SIGNATURES + 1) return groups;
  const otherPoints = groups.splice(MAX_COLOURED_SIGNATURES).flatMap(([, members]) => members);
  return [...groups, [OTHER_SIGNATURES, otherPoints]];
}

function buildPointTrace({ name, colour }, points, markerSize) {
  return {
    name: wrapLabel(name, MAX_LEGEND_LINE_LENGTH),
    mode: "markers",
    x: points.map((point) => point.x),
    y: points.map((point) => Math.max(point.distance, 1)),
    marker: { size: markerSize, color: colour },
    hoverinfo: "text",
    hovertext: points.map(({ contig, position, distance, substitution, signature }) =>
      formatHoverText(
        `${contig.name}:${formatValue(position)} ${substitution.name}`,
        `Distance to the previous substitution: ${formatValue(distance)} bp`,
        `Signature: ${signature.name}`,
      ),
    ),
  };
}

function buildKataegisTrace(events) {
  return {
    name: "Kataegis",
    mode: "markers",
    x: events.map((event) => event.x),
    y: events.map(() => KATAEGIS_MARKER_Y),
    customdata: events.map((event) => event.number),
    marker: { symbol: "triangle-up", size: 11, color: TEXT_COLOUR },
    hoverinfo: "text",
    hovertext: events.map(({ number, contig, start, end, mutationCount }) =>
      formatHoverText(
        `Kataegis event ${number}: ${mutationCount} mutations`,
        formatRegion(contig, start, end),
        "Click to zoom in",
      ),
    ),
  };
}

/** Return the axis options that mark round positions on `contig`, between two values of x. */
function buildPositionTicks(contig, [minX, maxX], plotWidth) {
  const minStep = Math.max(((maxX - minX) * POSITION_TICK_SPACING) / plotWidth, 1);
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= minStep);
  const positions = [];
  const firstPosition = Math.ceil((minX - contig.offset) / step) * step;
  for (let position = firstPosition; position <= maxX - contig.offset; position += step) {
    positions.push(position);
  }
  return {
    title: { text: `Position on chromosome ${escapeHtml(shortenContigName(contig))} (bp)` },
    ticks: "outside",
    tickvals: positions.map((position) => contig.offset + position),
    ticktext: positions.map(formatValue),
  };
}

function shortenContigName({ name }) {
  return name.replace(/^chr/, "");
}

/** Return the axis options that name each of `contigs` whose visible part is wide enough. */
function buildContigTicks(contigs, [minX, maxX], plotWidth) {
  const minLength = ((maxX - minX) * MIN_LABELLED_CONTIG_WIDTH) / plotWidth;
  const ticks = contigs.flatMap((contig) => {
    const left = Math.max(contig.offset, minX);
    const right = Math.min(contig.offset + contig.length, maxX);
    return right - left < minLength ? [] : [{ contig, x: (left + right) / 2 }];
  });
  return {
    title: { text: "Chromosome" },
    tickvals: ticks.map((tick) => tick.x),
    ticktext: ticks.map((tick) => escapeHtml(shortenContigName(tick.contig))),
  };
}

/** A rainfall plot, with the controls that set its range of x and its colouring. */
class RainfallPlot {
  #contigs;
  #genomeRange;
  #range;
  #groupsByColouring;
  #contigSelect;
  #colouringSelect;
  #status;
  #figure;

  constructor(rainfall, sharedData) {
    const contigByName = layOutContigs(sharedData.contigs);
    this.#contigs = [...contigByName.values()];
    this.#genomeRange = [0, computeSum(this.#contigs.map((contig) => contig.length))];
    this.#range = this.#genomeRange;
    this.points = decodePoints(rainfall, sharedData, contigByName);
    this.events = decodeEvents(rainfall, sharedData, contigByName);
    this.#groupsByColouring = {
      substitution: sharedData.substitutions.map((substitution) => [
        substitution,
        this.points.filter((point) => point.substitution === substitution),
      ]),
      signature: groupBySignature(this.points),
    };
  }

  /** Append the figure to `parent`, with the options of `appendChart`, and return its chart. */
  appendTo(parent, options) {
    const controls = cloneTemplate("rainfall-controls");
    this.#contigSelect = controls.getElementById("rainfall-contig");
    this.#colouringSelect = controls.getElementById("rainfall-colouring");
    this.#status = controls.getElementById("rainfall-status");
    const mutatedContigs = new Set(this.points.map((point) => point.contig));
    for (const [value, contig] of this.#contigs.entries()) {
      if (mutatedContigs.has(contig)) {
        appendElement(this.#contigSelect, "option", contig.name, { value });
      }
    }
    this.#contigSelect.onchange = () => {
      const contig = this.#contigs[this.#contigSelect.value];
      this.#setRange(contig ? [contig.offset, contig.offset + contig.length] : this.#genomeRange);
    };
    this.#colouringSelect.onchange = () => this.#figure.draw();
    controls.getElementById("rainfall-reset").onclick = () => this.#setRange(this.#genomeRange);

    this.#figure = appendChart(parent, (width) => this.#buildChart(width), options);
    this.#figure.plotElement.before(controls);
    return this.#figure;
  }

  /** Zoom on a drag or a click. Plotly adds its event emitter when it first draws. */
  bindPlotEvents() {
    const { plotElement } = this.#figure;
    plotElement.on("plotly_relayout", (changes) => {
      const range = [changes["xaxis.range[0]"], changes["xaxis.range[1]"]];
      if (range.every(Number.isFinite)) this.#setRange(range);
    });
    plotElement.on("plotly_click", ({ points: [{ customdata: eventNumber }] }) => {
      if (eventNumber) this.showEvent(this.events[eventNumber - 1]);
    });
  }

  showEvent({ contig, start, end }) {
    const padding = Math.max((end - start) / 4, MIN_VIEW_LENGTH);
    const positions = [Math.max(start - padding, 0), Math.min(end + padding, contig.length)];
    this.#setRange(positions.map((position) => contig.offset + position));
    this.#figure.plotElement.scrollIntoView({ block: "nearest" });
  }

  #setRange([minX, maxX]) {
    const start = Math.floor(Math.min(minX, maxX - MIN_VIEW_LENGTH));
    this.#range = [Math.max(start, 0), Math.min(Math.ceil(maxX), this.#genomeRange[1])];
    this.#figure.draw();
  }

  #updateControls(contigs, pointCount) {
    const [contig] = contigs;
    const isSingleContig = contigs.length === 1;
    this.#contigSelect.value = isSingleContig ? this.#contigs.indexOf(contig) : "";
    const [start, end] = this.#range.map((x) => Math.max(x - contig.offset, 1));
    let region = `${contig.name} to ${contigs.at(-1).name}`;
    if (isSingleContig) region = formatRegion(contig, start, end);
    else if (contigs.length === this.#contigs.length) region = "Whole genome";
    this.#status.textContent = `${region}; ${formatCount(pointCount, "point")}`;
  }

  /** Shade the events if one contig is visible, and otherwise every second of `contigs`. */
  #buildBands(contigs) {
    const [minX, maxX] = this.#range;
    const isSingleContig = contigs.length === 1;
    const bounds = isSingleContig
      ? this.events.map(({ contig, start, end }) => [contig.offset + start, contig.offset + end])
      : contigs
          .filter((_, index) => index % 2 === 1)
          .map(({ offset, length }) => [offset, offset + length]);
    const style = {
      y0: 0,
      y1: 1,
      fillcolor: isSingleContig ? "#fff6df" : "#f3f5f8",
      layer: "below",
    };
    return bounds
      .map(([start, end]) => ({ x0: Math.max(start, minX), x1: Math.min(end, maxX) }))
      .filter(({ x0, x1 }) => x1 - x0 > (maxX - minX) * MIN_BAND_FRACTION)
      .map((band) => buildRectangle({ ...band, ...style }));
  }

  #buildChart(width) {
    const [minX, maxX] = this.#range;
    const isVisible = ({ x }) => minX <= x && x <= maxX;
    const contigs = this.#contigs.filter(
      ({ offset, length }) => offset < maxX && offset + length > minX,
    );
    const pointCount = this.points.filter(isVisible).length;
    this.#updateControls(contigs, pointCount);

    const markerSize = pointCount > 300 ? 4 : 8;
    const traces = this.#groupsByColouring[this.#colouringSelect.value].map(([group, points]) =>
      buildPointTrace(group, points.filter(isVisible), markerSize),
    );
    traces.push(buildKataegisTrace(this.events.filter(isVisible)));
    const ticks =
      contigs.length === 1
        ? buildPositionTicks(contigs[0], this.#range, width)
        : buildContigTicks(contigs, this.#range, width);
    const layout = buildLayout({
      width,
      height: 320,
      margin: { l: 85, r: 5, t: 8, b: 48 },
      dragmode: "zoom",
      showlegend: true,
      legend: { itemsizing: "constant", itemdoubleclick: false },
      shapes: this.#buildBands(contigs),
      xaxis: buildAxis({ fixedrange: false, range: [minX, maxX], tickangle: 0, ...ticks }),
      yaxis: buildAxis({
        title: { text: "Intermutation distance", standoff: 12 },
        type: "log",
        range: [-0.8, 8.3],
        tickvals: [1, 1e2, 1e4, 1e6, 1e8],
        ticktext: ["1 bp", "100 bp", "10 kb", "1 Mb", "100 Mb"],
      }),
    });
    return { traces: traces.filter((trace) => trace.x.length > 0), layout };
  }
}

/** Return the rainfall plot's legend, which states how many substitutions are plotted. */
function describeRainfall({ distances, pointCount, substitutionCount, kataegis }) {
  const counts = `${formatValue(distances.length)} of ${formatValue(substitutionCount)}`;
  const subset = kataegis.length
    ? "those in kataegis events and an evenly spaced subset of the others"
    : "an evenly spaced subset";
  const coverage =
    distances.length < pointCount
      ? `The plot is downsampled to ${counts} substitutions: ${subset}.`
      : `The plot shows ${counts} substitutions: all but the first on each chromosome.`;
  return (
    "Each point is a single-base substitution, plotted at its distance from the previous one. " +
    (kataegis.length ? "Triangles mark kataegis events. " : "") +
    `${coverage} The full table is sigma/mutations.tsv.gz in the results directory.`
  );
}

/** Return the cells of `event` in the downloaded table, by column name. */
function formatEventRecord(event) {
  return {
    event: event.number,
    chrom: event.contig.name,
    start: event.start,
    end: event.end,
    mutations: event.mutationCount,
    substitution: event.substitution,
    substitution_count: event.substitutionCount,
    signature: event.signature,
    signature_count: event.signatureCount,
  };
}

function appendKataegisTable(parent, sampleName, plot) {
  const { events } = plot;
  const figure = appendFigure(parent, `Kataegis: ${formatCount(events.length, "event")}`);
  figure.id = "kataegis";
  if (!events.length) return;

  const container = appendElement(figure, "div", "", { className: "table-container" });
  const tableBody = appendTable(container, EVENT_COLUMNS);
  for (const event of events) {
    const { contig, start, end, mutationCount } = event;
    const row = tableBody.insertRow();
    row.onclick = () => plot.showEvent(event);
    appendElement(row.insertCell(), "button", event.number, { title: "Zoom in on this event" });
    const cells = [
      contig.name,
      start,
      end,
      mutationCount,
      `${event.substitution}, ${event.substitutionCount} of ${mutationCount}`,
      `${event.signature}, ${event.signatureCount} of ${mutationCount}`,
    ];
    for (const cell of cells) appendElement(row, "td", formatValue(cell));
  }
  const caption = appendElement(figure, "figcaption");
  caption.append(cloneTemplate("kataegis-legend"));
  if (events.length > MAX_PRINTED_EVENTS) {
    const note = ` The first ${MAX_PRINTED_EVENTS} of ${formatValue(events.length)} are printed.`;
    appendElement(caption, "span", note, { className: "print-only" });
  }
  appendTableButton(figure, `${sampleName}.kataegis.tsv`, () => [
    Object.keys(formatEventRecord(events[0])),
    ...events.map((event) => Object.values(formatEventRecord(event))),
  ]);
}

/** Append the rainfall plot and the kataegis table of `sample`, and return the chart. */
function appendRainfall(parent, sample, sharedData) {
  const { rainfall } = sample;
  const plot = new RainfallPlot(rainfall, sharedData);
  const isDownsampled = plot.points.length < rainfall.pointCount;
  const subsetSuffix = `.subset_${plot.points.length}_of_${rainfall.substitutionCount}`;
  const chart = plot.appendTo(parent, {
    title: "Rainfall plot",
    caption: describeRainfall(rainfall),
    fileStem: `${sample.name}.rainfall${isDownsampled ? subsetSuffix : ""}`,
    onFirstDraw: () => plot.bindPlotEvents(),
    buildTable: () => [
      ["chrom", "pos", "distance", "substitution", "signature"],
      ...plot.points.map(({ contig, position, distance, substitution, signature }) => [
        contig.name,
        position,
        distance,
        substitution.name,
        signature.name,
      ]),
    ],
  });
  appendKataegisTable(parent, sample.name, plot);
  return chart;
}
