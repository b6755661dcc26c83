// The sample table and the report's routing. All state is in the URL fragment, as the parameters
// `search`, `sort`, `order`, `page` and `sample`. A fragment without "=" is a section's id.

const ROWS_PER_PAGE = 15;
const MAX_PRINTED_ROWS = 2000;
const TABLE_SECTION_ID = "tumours";

let cohort;
let selection; // the table's `rows` and `columns`, before pagination

function hasUrlState() {
  return location.hash.includes("=");
}

function readUrlState() {
  return new URLSearchParams(hasUrlState() ? location.hash.slice(1) : "");
}

/** Return the current URL fragment with `changes` applied. A falsy value removes its parameter. */
function buildUrlFragment(changes) {
  const state = { ...Object.fromEntries(readUrlState()), ...changes };
  const entries = Object.entries(state).filter(([, value]) => value);
  return entries.length ? `#${new URLSearchParams(entries)}` : `#${TABLE_SECTION_ID}`;
}

function navigateToSample(sampleName) {
  location.hash = buildUrlFragment({ sample: sampleName });
}

/** Apply `changes` without a history entry. Unless they set `page`, go to the first page. */
function updateTableState(changes) {
  history.replaceState(history.state, "", buildUrlFragment({ page: null, ...changes }));
  renderTable();
}

/** Return the sorted rows that meet `conditions`, and the columns to display with them. */
function selectRowsAndColumns({ conditions, problems }, sortColumn, isDescending) {
  const sortedRows = problems.length ? [] : cohort.sortRows(sortColumn, isDescending);
  const rows = sortedRows.filter((row) => conditions.every(({ evaluate }) => evaluate(row)));

  const usedColumns = [sortColumn, ...conditions.flatMap((condition) => condition.columns)];
  const extraColumns = usedColumns.filter((column) => column && !column.isVisible);
  const defaultColumns = cohort.columns.filter((column) => column.isVisible);
  const columns = new Set([cohort.nameColumn, ...extraColumns, ...defaultColumns]);
  return { rows, columns: [...columns], isValid: !problems.length };
}

/** Describe `condition`, with the number of samples that meet it or cannot be evaluated. */
function describeCondition({ description, evaluate }) {
  const results = cohort.sampleNames.map((_, row) => evaluate(row));
  const matchCount = results.filter(Boolean).length;
  const unknownCount = results.filter((result) => result === null).length;
  const note = unknownCount ? `; ${formatValue(unknownCount)} undetermined or missing` : "";
  return `${description} (${formatCount(matchCount, "tumour")}${note})`;
}

/** Append the message of `problem`, with a button that applies each of its choices to `query`. */
function appendProblem(list, query, { start, stop, error, choices = [] }) {
  const message = `“${query.slice(start, stop)}” ${error}.${choices.length ? " Choose:" : ""}`;
  const item = appendElement(list, "li", message, { className: "problem" });
  for (const choice of choices) {
    appendElement(item, "button", choice.description).onclick = () => {
      const searchBox = getElement("search");
      searchBox.value = query.slice(0, start) + choice.query + query.slice(stop);
      searchBox.focus();
      updateTableState({ search: searchBox.value });
    };
  }
}

/** Show how each term of `query` was interpreted, and which terms were not. */
function renderInterpretation(query, { conditions, problems }) {
  const list = getElement("search-terms");
  list.replaceChildren();
  for (const condition of conditions) {
    appendElement(list, "li", describeCondition(condition), { className: "condition" });
  }
  for (const problem of problems) appendProblem(list, query, problem);
  getElement("search").ariaInvalid = problems.length > 0;
}

/** Rebuild the table's header, and restore the keyboard focus if it was there. */
function renderTableHeader(sortColumn, isDescending) {
  const header = getElement("sample-table").tHead;
  const { activeElement } = document;
  const focusedColumnName = header.contains(activeElement) ? activeElement.textContent : null;
  header.replaceChildren();
  const headerRow = header.insertRow();
  for (const column of selection.columns) {
    const isSortColumn = column === sortColumn;
    const cell = appendElement(headerRow, "th", "", { scope: "col" });
    if (isSortColumn) cell.ariaSort = isDescending ? "descending" : "ascending";

    const sortsDescending = isSortColumn ? !isDescending : column.isNumeric;
    const order = sortsDescending ? "down" : "up";
    const button = appendElement(cell, "button", column.name);
    button.onclick = () => updateTableState({ sort: column.name, order });
    if (column.name === focusedColumnName) button.focus();
  }
}

function appendSampleRow(tableBody, row) {
  const sampleName = cohort.sampleNames[row];
  const rowElement = tableBody.insertRow();
  const href = buildUrlFragment({ sample: sampleName });
  appendElement(rowElement.insertCell(), "a", sampleName, { href });
  for (const column of selection.columns.slice(1)) {
    appendElement(rowElement, "td", formatCell(column, row));
  }
  rowElement.onclick = (event) => {
    if (!event.target.href) navigateToSample(sampleName); // the browser handles the link itself
  };
}

function setTableStatus(text) {
  getElement("table-status").textContent = text;
}

/** Display up to `maxRowCount` of the selected rows, from `startIndex`. */
function renderTableBody(startIndex, maxRowCount) {
  const rows = selection.rows.slice(startIndex, startIndex + maxRowCount);
  const [tableBody] = getElement("sample-table").tBodies;
  tableBody.replaceChildren();
  for (const row of rows) appendSampleRow(tableBody, row);

  const range = `${formatValue(startIndex + 1)} to ${formatValue(startIndex + rows.length)}`;
  const totalCount = selection.rows.length;
  const emptyStatus = selection.isValid
    ? "No tumour matches."
    : "No tumours are listed, because part of the query was not understood.";
  setTableStatus(totalCount ? `${range} of ${formatValue(totalCount)}` : emptyStatus);
}

/** `pageNumber` starts at 1. */
function renderPagination(pageNumber, pageCount) {
  const previousButton = getElement("previous-page");
  previousButton.disabled = pageNumber === 1;
  previousButton.onclick = () => updateTableState({ page: pageNumber - 1 });
  const nextButton = getElement("next-page");
  nextButton.disabled = pageNumber === pageCount;
  nextButton.onclick = () => updateTableState({ page: pageNumber + 1 });
}

/** Update `selection` and the table from the URL state. */
function renderTable() {
  const state = readUrlState();
  const sortColumn = cohort.getColumn(state.get("sort")) ?? cohort.nameColumn;
  const isDescending = state.get("order") === "down";
  const query = state.get("search") ?? "";
  const parsedQuery = cohort.parseQuery(query);
  renderInterpretation(query, parsedQuery);
  selection = selectRowsAndColumns(parsedQuery, sortColumn, isDescending);

  const pageCount = Math.max(Math.ceil(selection.rows.length / ROWS_PER_PAGE), 1);
  const requestedPageNumber = parseInt(state.get("page")) || 1;
  const pageNumber = Math.min(Math.max(requestedPageNumber, 1), pageCount);
  renderTableHeader(sortColumn, isDescending);
  renderTableBody((pageNumber - 1) * ROWS_PER_PAGE, ROWS_PER_PAGE);
  renderPagination(pageNumber, pageCount);
  getElement("sort-column").value = state.get("sort") ?? "";
}

function scrollToSection() {
  if (!location.hash) return;
  const sectionId = hasUrlState() ? TABLE_SECTION_ID : location.hash.slice(1);
  getElement(sectionId)?.scrollIntoView();
}

/**
 * Display the sample that the URL names, or else the cohort.
 *
 * The browser restores the scroll position of a history entry that was visited before. That needs
 * the cohort to be displayed synchronously on `popstate`, which precedes the restoration.
 */
function renderRoute() {
  const isFirstVisit = !history.state?.isVisited;
  history.replaceState({ isVisited: true }, "");
  const state = readUrlState();
  const sampleName = state.get("sample");
  const sampleIndex = cohort.sampleNames.indexOf(sampleName);
  const isSampleRoute = sampleIndex >= 0;
  hideTooltip();
  getElement("cohort").hidden = isSampleRoute;
  document.querySelector("nav").hidden = isSampleRoute;
  getElement("cohort-link").href = buildUrlFragment({ sample: null });
  getElement("search").value = state.get("search") ?? "";
  renderTable();

  if (isSampleRoute) {
    openSamplePage(sampleIndex);
    scrollTo(0, 0);
  } else {
    if (sampleName !== null) setTableStatus(`This report has no sample named ${sampleName}.`);
    closeSamplePage();
    if (isFirstVisit) scrollToSection();
  }
}

function populateSortOptions() {
  const select = getElement("sort-column");
  appendElement(select, "option", "Sort by…", { value: "" });
  for (const [label, columns] of Map.groupBy(cohort.columns, (column) => column.group)) {
    const optionGroup = appendElement(select, "optgroup", "", { label });
    for (const { name } of columns) appendElement(optionGroup, "option", name, { value: name });
  }
}

/** Open the sample whose name is the query, or else the only selected one. */
function handleSearchSubmit(event) {
  event.preventDefault();
  const query = getElement("search").value.trim();
  if (cohort.sampleNames.includes(query)) {
    navigateToSample(query);
  } else if (selection.rows.length === 1) {
    navigateToSample(cohort.sampleNames[selection.rows[0]]);
  }
}

/** Sort by the chosen column: numbers in descending order, and text in ascending order. */
function handleSortChange(event) {
  const columnName = event.target.value;
  const order = cohort.getColumn(columnName)?.isNumeric ? "down" : null;
  updateTableState({ sort: columnName, order });
}

function downloadSelection() {
  const { rows, columns } = selection;
  const header = columns.map((column) => column.name);
  const records = rows.map((row) => columns.map((column) => column.values[row]));
  downloadFile("tumours.tsv", formatTsv([header, ...records]));
}

async function initialiseExplorer() {
  cohort = new Cohort(await loadJsonPayload("explorer"));
  populateSortOptions();
  getElement("search").oninput = (event) => updateTableState({ search: event.target.value });
  getElement("search-form").onsubmit = handleSearchSubmit;
  getElement("sort-column").onchange = handleSortChange;
  getElement("download-samples").onclick = downloadSelection;
  addEventListener("popstate", renderRoute);
  addEventListener("beforeprint", () => renderTableBody(0, MAX_PRINTED_ROWS));
  addEventListener("afterprint", renderTable);
  renderRoute();
}

initialiseExplorer();
