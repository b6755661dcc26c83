// Helpers for the DOM, embedded payloads and downloads.

const OBJECT_URL_LIFETIME_MS = 60_000;
const NUMBER_FORMAT = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });
const jsonPayloadCache = new Map();

function getElement(id) {
  return document.getElementById(id);
}

/** Append a new element to `parent` and return it. `text` is never parsed as HTML. */
function appendElement(parent, tagName, text = "", properties = {}) {
  const element = document.createElement(tagName);
  element.textContent = text;
  Object.assign(element, properties);
  parent.append(element);
  return element;
}

/** Format a number with thousands separators. A string is unchanged, and null becomes "". */
function formatValue(value) {
  return typeof value === "number" ? NUMBER_FORMAT.format(value) : (value ?? "");
}

/** Round to `decimals`, but give a bound where rounding would reach 0 or `maxValue`. */
function formatRounded(value, decimals, maxValue = Infinity) {
  if (value === null) return "";
  const step = 10 ** -decimals;
  const roundedValue = Number(value.toFixed(decimals));
  if (value > 0 && roundedValue === 0) return `<${step.toFixed(decimals)}`;
  if (value < maxValue && roundedValue === maxValue) {
    return `>${(maxValue - step).toFixed(decimals)}`;
  }
  return formatValue(roundedValue);
}

/** Return `count` with the singular or plural of `noun`. */
function formatCount(count, noun) {
  return `${formatValue(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function computeSum(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

function decodeBase64(base64) {
  const binaryString = atob(base64);
  const bytes = new Uint8Array(binaryString.length);
  for (let index = 0; index < bytes.length; index++) {
    bytes[index] = binaryString.charCodeAt(index);
  }
  return bytes;
}

/** Return a `Response` with the decompressed content of the element `#payload-<name>`. */
function readPayload(name) {
  const compressedBytes = decodeBase64(getElement(`payload-${name}`).textContent);
  const compressedStream = new Blob([compressedBytes]).stream();
  return new Response(compressedStream.pipeThrough(new DecompressionStream("deflate")));
}

/** Return a promise of the parsed JSON payload `name`, which is decoded only once. */
function loadJsonPayload(name) {
  if (!jsonPayloadCache.has(name)) jsonPayloadCache.set(name, readPayload(name).json());
  return jsonPayloadCache.get(name);
}

/** Save `content`, a string or a `Blob`, as `fileName`. */
function downloadFile(fileName, content) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content]));
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), OBJECT_URL_LIFETIME_MS);
}

/** Quote a string, with a leading apostrophe if a spreadsheet would evaluate it as a formula. */
function formatTsvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const escapedText = value.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""');
  return `"${escapedText}"`;
}

function formatTsv(rows) {
  return rows.map((row) => `${row.map(formatTsvCell).join("\t")}\n`).join("");
}
