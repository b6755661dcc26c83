// The columns of the sample table, from the data of explorer.py. A `row` is a sample's index.

const MAX_VALUE_BY_UNIT = { fraction: 1, percent: 100 };

/** Return a case-insensitive key that sorts "T2" before "T10". */
function buildNaturalSortKey(text) {
  return text?.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(12, "0"));
}

function compareSortKeys(left, right) {
  if (left < right) return -1;
  return left > right ? 1 : 0;
}

/** Return the rows that have a value in `column`, in ascending order, and those that have none. */
function computeSortOrder({ values, isNumeric }) {
  const sortKeys = isNumeric ? values : values.map(buildNaturalSortKey);
  const rows = [...values.keys()];
  const ascendingRows = rows.filter((row) => values[row] !== null);
  ascendingRows.sort((left, right) => compareSortKeys(sortKeys[left], sortKeys[right]));
  const missingRows = rows.filter((row) => values[row] === null);
  return { ascendingRows, missingRows };
}

function formatCell({ values, decimals, unit }, row) {
  if (decimals === null) return formatValue(values[row]);
  return formatRounded(values[row], decimals, MAX_VALUE_BY_UNIT[unit]);
}

class Cohort {
  #fields;
  #parser;
  #sortOrderCache = new Map();

  constructor({ columns, fields }) {
    this.columns = columns;
    this.nameColumn = columns[0];
    this.sampleNames = this.nameColumn.values;
    this.#fields = fields;
  }

  getColumn(name) {
    return this.columns.find((column) => column.name === name);
  }

  /** Return the result of `QueryParser.parse`. The parser's indices are built on first use. */
  parseQuery(query) {
    if (!query) return { conditions: [], problems: [] };
    const buildField = (field) =>
      new SearchField(field, this.getColumn(field.columnName), this.sampleNames.length);
    this.#parser ??= new QueryParser(this.sampleNames, this.#fields.map(buildField));
    return this.#parser.parse(query);
  }

  /** Return all rows sorted by `column`. Missing values come last in both directions. */
  sortRows(column, isDescending) {
    if (!this.#sortOrderCache.has(column)) {
      this.#sortOrderCache.set(column, computeSortOrder(column));
    }
    const { ascendingRows, missingRows } = this.#sortOrderCache.get(column);
    const sortedRows = isDescending ? ascendingRows.toReversed() : ascendingRows;
    return sortedRows.concat(missingRows);
  }
}
