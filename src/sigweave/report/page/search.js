// Parses a search query into conditions on the samples. A `row` is a sample's index.
//
//   query     := condition (["and" | "or" | ","] condition)*     "or" binds more tightly
//   condition := "not" condition | sample name | part of a name | value
//              | field [["=" | "!="] value] | value field
//              | field comparison | comparison field
//
// At each token, the reading that covers the most tokens wins. Readings of equal length that select
// different rows are ambiguous. The fields are from explorer.py.
//
// A reading has the index `end` of the next token, a `description`, and an unambiguous `query` for
// it. A valid one has `evaluate(row)`, which returns true, false, or null if the value is unknown.
// An invalid one has an `error`, and may have `choices`.

const MAX_CHOICES = 8;
const MIN_PARTIAL_NAME_LENGTH = 3; // in a query that has other terms
const TOKEN_PATTERN = new RegExp(
  String.raw`[\p{L}\p{M}\p{N}]+|[<>!]=|(?<![\p{L}\p{N}])-|-(?![\p{L}\p{N}])|[^\s_."'“”‘’-]`,
  "gu",
);
const NUMBER_PATTERN = new RegExp(
  String.raw`(?<digits>-?(?:[1-9]\d{0,2}(?:[, ]\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:e[+-]?\d+)?)` +
    String.raw`(?<suffix>k| ?%)?(?![\p{L}\p{N}]|[.,]\d)`,
  "iuy",
);
const COMPARATORS = {
  "<": { test: (left, right) => left < right, phrases: "<|under|below|less than|fewer than" },
  ">": { test: (left, right) => left > right, phrases: ">|over|above|more than|greater than" },
  "≤": { test: (left, right) => left <= right, phrases: "≤|<=|at most" },
  "≥": { test: (left, right) => left >= right, phrases: "≥|>=|at least" },
  "=": { test: (left, right) => left === right, phrases: "=|==|:|is" },
  "≠": { test: (left, right) => left !== right, phrases: "≠|!=|is not" },
};
const NEGATIONS = "not|no|non|without|except|excluding|!";
const FILLER_WORDS = new Set(
  (
    ", ; / & and but with in of the all show signature signatures status " +
    "tumour tumours tumor tumors sample samples patient patients case cases"
  ).split(" "),
);
const VALUE_SYNONYMS = [
  ["present", "positive", "pos", "+", "yes", "true", "found", "detected"],
  ["absent", "negative", "neg", "-", "no", "false", "not detected", "not found"],
];
const SIGNATURE_CALL_NAMES = { present: "detected", absent: "not detected" };
const UNKNOWN_VALUE_NAMES = ["missing", "unknown", "na"];

/** Return the words and symbols of `text`. A hyphen between words only separates them. */
function tokenise(text) {
  return Array.from(text.matchAll(TOKEN_PATTERN), (match) => ({
    key: match[0]
      .normalize("NFKC")
      .toLowerCase()
      .replace(/(?<=\d)(?=\D)|(?<=\D)(?=\d)/g, " "), // so that "SBS 3" is "SBS3"
    start: match.index,
    stop: match.index + match[0].length,
  }));
}

function joinKeys(tokens) {
  return tokens.map((token) => token.key).join(" ");
}

/** Maps phrases to values, ignoring letter case and the separators between words. */
class PhraseIndex {
  #valuesByKey = new Map();
  #maxKeyLength = 0;

  add(phrase, value) {
    const key = joinKeys(tokenise(phrase));
    if (!this.#valuesByKey.has(key)) this.#valuesByKey.set(key, new Set());
    this.#valuesByKey.get(key).add(value);
    this.#maxKeyLength = Math.max(this.#maxKeyLength, key.length);
    return this;
  }

  /** Return `{ value, end }` for each phrase that starts at `tokens[start]`, shortest first. */
  match(tokens, start) {
    const matches = [];
    for (let end = start + 1; end <= tokens.length; end++) {
      const key = joinKeys(tokens.slice(start, end));
      if (key.length > this.#maxKeyLength) break;
      for (const value of this.#valuesByKey.get(key) ?? []) matches.push({ value, end });
    }
    return matches;
  }
}

/** Return an index from each of the "|"-separated phrases of `entries` to its value. */
function buildKeywordIndex(entries) {
  const index = new PhraseIndex();
  for (const [phrases, value] of entries) {
    for (const phrase of phrases.split("|")) index.add(phrase, value);
  }
  return index;
}

const OPERATOR_INDEX = buildKeywordIndex(
  Object.entries(COMPARATORS).map(([operator, { phrases }]) => [phrases, operator]),
);
const NEGATION_INDEX = buildKeywordIndex([[NEGATIONS, true]]);

/** A property of the samples that a query can name: a process, a signature, a column or a flag. */
class SearchField {
  #rowsByCall;
  #values;

  constructor({ kind, names, label, rowsByCall }, column, rowCount) {
    Object.assign(this, { kind, names, label, column, rowCount });
    this.query = `${kind} ${names[0]}`;
    this.hasCalls = Boolean(rowsByCall);
    this.isCategorical = this.hasCalls || !column.isNumeric;
    this.#rowsByCall = rowsByCall;

    const values = this.isCategorical && !rowsByCall ? column.values : [];
    const calls = rowsByCall ? ["present", "absent", ...Object.keys(rowsByCall)] : [];
    this.levels = [...new Set([...calls, ...values])].filter((level) => level !== null);
    this.levelIndex = new PhraseIndex();
    for (const level of this.levels) {
      const synonyms = VALUE_SYNONYMS.find((group) => group.includes(level.toLowerCase())) ?? [];
      for (const phrase of [level, ...synonyms]) this.levelIndex.add(phrase, level);
    }
    if (kind === "process") this.levelIndex.add("proficient", "absent");
    for (const name of UNKNOWN_VALUE_NAMES) {
      if (kind === "process") this.levelIndex.add(name, "undetermined");
      else if (kind === "column") this.levelIndex.add(name, null);
    }
  }

  /** Return each row's call or, if the field has no calls, its value in `column`. */
  get values() {
    if (!this.hasCalls) return this.column.values;
    if (!this.#values) {
      this.#values = Array(this.rowCount).fill(this.#rowsByCall.absent ? null : "absent");
      for (const [call, rows] of Object.entries(this.#rowsByCall)) {
        for (const row of rows) this.#values[row] = call;
      }
    }
    return this.#values;
  }

  /** Return the reading that the field has the value `level`, where null is a missing value. */
  buildLevelReading(level, end) {
    const isUnknown = (value) => value === null || (this.hasCalls && value === "undetermined");
    const levelName = level ?? "missing";
    const displayName = this.kind === "signature" ? SIGNATURE_CALL_NAMES[level] : levelName;
    return {
      end,
      literal: level,
      column: this.column,
      exclusiveGroup: this,
      description: `${this.label}: ${displayName}`,
      query: `${this.query} = ${levelName}`,
      evaluate: (row) => {
        const value = this.values[row];
        return isUnknown(value) && !isUnknown(level) ? null : value === level;
      },
    };
  }

  /** Return the reading of the field's name alone: `present`, or else a request for a value. */
  buildDefaultReading(end) {
    if (this.hasCalls) return this.buildLevelReading("present", end);
    const error = this.isCategorical ? "needs a value" : "needs a comparison with a number";
    const levels = this.levels.slice(0, MAX_CHOICES);
    return { end, error, choices: levels.map((level) => this.buildLevelReading(level, end)) };
  }

  /** Return the readings of `bounds`, each of which is `{ operator, number, isPercent }`. */
  buildComparisonReadings(bounds, end) {
    if (this.kind === "signature" && !this.column) {
      return [{ end, error: `cannot be compared: no tumour has an exposure to ${this.label}` }];
    }
    if (!this.column?.isNumeric) return [];
    const { unit } = this.column;
    const hasPercent = bounds.some((bound) => bound.isPercent);
    const maxNumber = Math.max(...bounds.map((bound) => bound.number));
    const buildReading = (divisor) => this.#buildComparisonReading(bounds, divisor, end);
    if (unit === "percent") {
      if (maxNumber > 100) {
        return [{ end, error: `is out of range: “${this.column.name}” is a percentage` }];
      }
      const mayBeFraction = !hasPercent && maxNumber > 0 && maxNumber < 1;
      return (mayBeFraction ? [0.01, 1] : [1]).map(buildReading);
    }
    if (unit === "fraction" && (hasPercent || maxNumber > 1)) {
      return [{ end, error: `is out of range: “${this.column.name}” is a number from 0 to 1` }];
    }
    if (!hasPercent) return [buildReading(1)];
    if (this.kind !== "column") return [{ end, error: "cannot be given as a percentage" }];
    return [buildReading(this.column.values.every((value) => value <= 1) ? 100 : 1)];
  }

  #buildComparisonReading(rawBounds, divisor, end) {
    const { column } = this;
    const bounds = rawBounds.map(({ operator, number }) => {
      return { operator, number: Number((number / divisor).toPrecision(15)) };
    });
    const suffix = column.unit === "percent" ? "%" : "";
    const texts = bounds.map(
      ({ operator, number }) => `${operator} ${formatValue(number)}${suffix}`,
    );
    return {
      end,
      column,
      description: `${column.name.replace(/, %$/, "")} ${texts.join(" and ")}`,
      query: texts.map((text) => `${this.query} ${text}`).join(" "),
      evaluate: (row) => {
        const value = column.values[row];
        if (value === null) return null;
        return bounds.every(({ operator, number }) => COMPARATORS[operator].test(value, number));
      },
    };
  }
}

function negateReading(reading) {
  const choices = reading.choices?.map(negateReading);
  if (reading.error) return { ...reading, choices };
  return {
    ...reading,
    exclusiveGroup: null,
    description: `Not (${reading.description})`,
    query: `not ${reading.query}`,
    evaluate: (row) => {
      const result = reading.evaluate(row);
      return result === null ? null : !result;
    },
  };
}

/** Return the condition that any of `readings` holds. */
function buildDisjunction(readings) {
  return {
    description: readings.map((reading) => reading.description).join(", or "),
    columns: readings.map((reading) => reading.column),
    evaluate: (row) => {
      const results = readings.map((reading) => reading.evaluate(row));
      return results.includes(true) || (results.includes(null) ? null : false);
    },
  };
}

class QueryParser {
  #sampleNames;
  #lowerCaseNames;
  #fields;
  #fieldIndex = new PhraseIndex();
  #valueIndex = new PhraseIndex(); // of functions from `end` to a reading
  #text;
  #tokens;

  constructor(sampleNames, fields) {
    this.#sampleNames = sampleNames;
    this.#lowerCaseNames = sampleNames.map((name) => name.toLowerCase());
    this.#fields = fields;
    for (const field of fields) {
      for (const name of field.names) {
        this.#fieldIndex.add(name, field).add(`${field.kind} ${name}`, field);
      }
      for (const level of field.hasCalls ? [] : field.levels) {
        this.#valueIndex.add(level, (end) => field.buildLevelReading(level, end));
      }
    }
    for (const [row, name] of sampleNames.entries()) {
      const buildReading = (end) => ({
        end,
        literal: name,
        exclusiveGroup: sampleNames,
        description: `Sample ${name}`,
        query: `sample ${name}`,
        evaluate: (otherRow) => otherRow === row,
      });
      this.#valueIndex.add(name, buildReading).add(`sample ${name}`, buildReading);
    }
  }

  /**
   * Return the `conditions` that a row must all meet, and the `problems` that invalidate `text`.
   *
   * A problem is an invalid reading, with the offsets `start` and `stop` of its term in `text`.
   */
  parse(text) {
    this.#text = text;
    const tokens = (this.#tokens = tokenise(text));
    const groups = [];
    const problems = [];
    let isAlternative = false;
    for (let index = 0; index < tokens.length;) {
      const { key, start } = tokens[index];
      if (index > 0 && (key === "or" || key === "|")) {
        isAlternative = true;
        index++;
        continue;
      }
      const reading = this.#readCondition(index);
      if (!reading && FILLER_WORDS.has(key)) {
        index++;
        continue;
      }
      if (reading?.evaluate) {
        // No sample has two names or two values of one field, so a list of them is a disjunction.
        const previousGroup = groups.at(-1)?.at(-1).exclusiveGroup;
        isAlternative ||= previousGroup && previousGroup === reading.exclusiveGroup;
        if (isAlternative && groups.length) groups.at(-1).push(reading);
        else groups.push([reading]);
        index = reading.end;
      } else {
        const problem = reading ?? this.#readUnknownTerm(index);
        problems.push({ ...problem, start, stop: tokens[problem.end - 1].stop });
        index = problem.end;
      }
      isAlternative = false;
    }
    return { conditions: groups.map(buildDisjunction), problems };
  }

  /** Return the longest reading from token `start`, which may be invalid, or null if none. */
  #readCondition(start) {
    if (start >= this.#tokens.length) return null;
    const readings = [
      ...this.#readValues(start),
      ...this.#readFieldFirst(start),
      ...this.#readFieldLast(start),
      ...this.#readNegation(start),
    ];
    const end = Math.max(start, ...readings.map((reading) => reading.end));
    const partialName = this.#readPartialName(start);
    if (partialName?.end > end) return partialName;

    const longestReadings = readings.filter((reading) => reading.end === end);
    const validReadings = longestReadings.filter((reading) => reading.evaluate);
    const choices = this.#removeEquivalentReadings(validReadings);
    if (choices.length > 1) return { end, error: "is ambiguous", choices };
    return choices[0] ?? longestReadings[0] ?? null;
  }

  #removeEquivalentReadings(readings) {
    if (readings.length < 2) return readings;
    const encodeRows = (reading) =>
      this.#sampleNames.map((_, row) => +reading.evaluate(row)).join();
    return Array.from(Map.groupBy(readings, encodeRows).values(), ([reading]) => reading);
  }

  /** Of values that differ only in letter case or separators, keep one that is typed exactly. */
  #preferExactSpelling(readings) {
    const isExact = ({ literal, end }) =>
      this.#text.slice(0, this.#tokens[end - 1].stop).endsWith(literal);
    const exactReadings = readings.filter(isExact);
    return readings.filter(
      (reading) =>
        isExact(reading) ||
        !exactReadings.some(
          (exact) => exact.end === reading.end && exact.exclusiveGroup === reading.exclusiveGroup,
        ),
    );
  }

  /** Read a sample's name, or a value of the sample sheet without its column. */
  #readValues(start) {
    const matches = this.#valueIndex.match(this.#tokens, start);
    return this.#preferExactSpelling(matches.map(({ value, end }) => value(end)));
  }

  #readLevels(field, start) {
    const matches = field.levelIndex.match(this.#tokens, start);
    const readings = matches.map(({ value, end }) => field.buildLevelReading(value, end));
    return this.#isNegatingHyphen(start) ? [] : this.#preferExactSpelling(readings);
  }

  /** Read "HRD", "ER-positive", "ER != negative", "age > 60" or "age 40 to 60". */
  #readFieldFirst(start) {
    return this.#fieldIndex.match(this.#tokens, start).flatMap(({ value: field, end }) => {
      const readings = [field.buildDefaultReading(end)];
      // In "HRD no APOBEC", "no" negates the next term.
      const precedesNegation = field.hasCalls && this.#readNegation(end).length > 0;
      if (!precedesNegation) readings.push(...this.#readLevels(field, end));
      const operator = OPERATOR_INDEX.match(this.#tokens, end).at(-1);
      if (operator?.value === "=") readings.push(...this.#readLevels(field, operator.end));
      if (operator?.value === "≠") {
        readings.push(...this.#readLevels(field, operator.end).map(negateReading));
      }
      const comparison = this.#readComparison(end, !field.hasCalls);
      if (comparison) {
        readings.push(...field.buildComparisonReadings(comparison.bounds, comparison.end));
      }
      return readings;
    });
  }

  /** Read "positive ER" or "over 10,000 mutations". */
  #readFieldLast(start) {
    const comparison = this.#readComparison(start, false);
    const matchFields = (index) => this.#fieldIndex.match(this.#tokens, index);
    if (comparison) {
      return matchFields(comparison.end).flatMap(({ value: field, end }) =>
        field.buildComparisonReadings(comparison.bounds, end),
      );
    }
    return matchFields(start + 1).flatMap(({ value: field, end }) =>
      this.#readLevels(field, start)
        .filter((reading) => reading.end === start + 1)
        .map((reading) => ({ ...reading, end })),
    );
  }

  /** Return whether the token at `index` is the hyphen of "-HRD", as opposed to that of "ER-". */
  #isNegatingHyphen(index) {
    const [token, nextToken] = this.#tokens.slice(index, index + 2);
    return (
      token?.key === "-" && nextToken?.start === token.stop && /^[\p{L}\d]/u.test(nextToken.key)
    );
  }

  #readNegation(start) {
    if (!NEGATION_INDEX.match(this.#tokens, start).length && !this.#isNegatingHyphen(start)) {
      return [];
    }
    const reading = this.#readCondition(start + 1);
    return reading ? [negateReading(reading)] : [];
  }

  /** Return `{ bounds, end }` for "> 60", "40-60" or, if `allowsBareNumber`, "60"; or null. */
  #readComparison(start, allowsBareNumber) {
    const tokens = this.#tokens;
    const operator = OPERATOR_INDEX.match(tokens, start).at(-1);
    const isBetween = tokens[start]?.key === "between";
    const first = this.#readNumber(operator?.end ?? start + isBetween);
    if (!first) return null;
    if (!operator || operator.value === "=") {
      const nextKey = tokens[first.end]?.key;
      const hasWord = ["to", "-", "–"].includes(nextKey) || (isBetween && nextKey === "and");
      const hasHyphen = this.#text[tokens[first.end - 1].stop] === "-";
      const second = (hasWord || hasHyphen) && this.#readNumber(first.end + hasWord);
      if (second) {
        const bounds = [
          { ...first, operator: "≥" },
          { ...second, operator: "≤" },
        ];
        return { bounds, end: second.end };
      }
    }
    if (!operator && (isBetween || !allowsBareNumber)) return null;
    return { bounds: [{ ...first, operator: operator?.value ?? "=" }], end: first.end };
  }

  /** Read a number such as "10,000", "1e4", "10k", ".5" or "20%", which may span several tokens. */
  #readNumber(start) {
    const token = this.#tokens[start];
    if (!token) return null;
    NUMBER_PATTERN.lastIndex = token.start - (this.#text[token.start - 1] === ".");
    const match = NUMBER_PATTERN.exec(this.#text);
    if (!match) return null;
    const { digits, suffix = "" } = match.groups;
    return {
      number: Number(digits.replace(/[, ]/g, "")) * (suffix.toLowerCase() === "k" ? 1000 : 1),
      isPercent: suffix.endsWith("%"),
      end: this.#findTokenAfter(NUMBER_PATTERN.lastIndex),
    };
  }

  /** Return the index of the first token at or after the character `offset`. */
  #findTokenAfter(offset) {
    return this.#tokens.findLastIndex((token) => token.start < offset) + 1;
  }

  /** Return the lower-case `text` from token `start` to the next separator, and its `end`. */
  #readTerm(start) {
    const offset = this.#tokens[start].start;
    const [text] = this.#text.slice(offset).match(/^.(?:[^\s,;"“”]|(?<=\d),(?=\d))*/su);
    return { text: text.toLowerCase(), end: this.#findTokenAfter(offset + text.length) };
  }

  #readPartialName(start) {
    const { text, end } = this.#readTerm(start);
    const isWholeQuery = start === 0 && end === this.#tokens.length;
    const isTooShort = text.length < MIN_PARTIAL_NAME_LENGTH;
    if (!isWholeQuery && (isTooShort || FILLER_WORDS.has(text))) return null;
    if (!this.#lowerCaseNames.some((name) => name.includes(text))) return null;
    return {
      end,
      exclusiveGroup: this.#sampleNames,
      description: `Sample name contains “${text}”`,
      query: text,
      evaluate: (row) => this.#lowerCaseNames[row].includes(text),
    };
  }

  /** Return an invalid reading, with the `choices` in which a word starts with the term. */
  #readUnknownTerm(start) {
    const { text, end } = this.#readTerm(start);
    const containsText = (name) =>
      tokenise(name).some((token) => name.slice(token.start).toLowerCase().startsWith(text));
    const choices = this.#fields.flatMap((field) => {
      const levels = field.hasCalls ? [] : field.levels.filter(containsText).slice(0, MAX_CHOICES);
      const levelReadings = levels.map((level) => field.buildLevelReading(level, end));
      const isSimilar = field.isCategorical && [field.label, field.names[0]].some(containsText);
      if (!isSimilar) return levelReadings;
      return [{ description: field.label, query: field.query }, ...levelReadings];
    });
    return { end, error: "was not recognised", choices: choices.slice(0, MAX_CHOICES) };
  }
}
