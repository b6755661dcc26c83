import { readFileSync } from "node:fs";
import path from "node:path";

import js from "@eslint/js";
import { defineConfig } from "eslint/config";

const PAGE_DIRECTORY = path.join(import.meta.dirname, "src/sigweave/report/page");

// Listed explicitly: the browser's full set has `name`, `event`, `length` and `top`, which would
// hide an undefined local variable.
const PAGE_GLOBALS = [
  "addEventListener",
  "atob",
  "Blob",
  "DecompressionStream",
  "document",
  "history",
  "innerHeight",
  "innerWidth",
  "location",
  "Plotly",
  "print",
  "Response",
  "scrollTo",
  "setTimeout",
  "URL",
  "URLSearchParams",
];

function readPageFile(fileName) {
  return readFileSync(path.join(PAGE_DIRECTORY, fileName), "utf8");
}

/** Return the scripts that a Jinja template includes, with those of its parent template. */
function listIncludedScripts(templateName) {
  const tags = readPageFile(templateName).matchAll(/{% (extends|include) "(.+?)" %}/g);
  return [...tags]
    .flatMap(([, tagName, fileName]) =>
      tagName === "extends" ? listIncludedScripts(fileName) : fileName,
    )
    .filter((fileName) => fileName.endsWith(".js"));
}

const PAGE_BUNDLES = ["report.html", "sample.html"].map(listIncludedScripts);
const lineCountByPath = new Map();

function getMessageKey({ ruleId, line, column }) {
  return `${ruleId}:${line}:${column}`;
}

/**
 * A page concatenates its scripts into one scope. So each script is linted once per page that
 * includes it, followed by that page's other scripts, which preserves its line numbers.
 */
const bundleProcessor = {
  meta: { name: "page-bundle" },

  preprocess(source, filePath) {
    lineCountByPath.set(filePath, source.split("\n").length);
    const fileName = path.basename(filePath);
    const bundles = PAGE_BUNDLES.filter((bundle) => bundle.includes(fileName));
    if (!bundles.length) throw new Error(`No page includes ${fileName}. Include or delete it.`);
    return bundles.map((bundle) => {
      const otherSources = bundle.filter((name) => name !== fileName).map(readPageFile);
      return [source, ...otherSources].join("\n");
    });
  },

  /** Keep the script's messages. A name is unused only if it is unused on every page. */
  postprocess(messagesByPage, filePath) {
    const scriptMessages = messagesByPage
      .flat()
      .filter((message) => message.fatal || message.line <= lineCountByPath.get(filePath));
    const duplicateGroups = [...Map.groupBy(scriptMessages, getMessageKey).values()];
    return duplicateGroups
      .filter(
        (group) => group[0].ruleId !== "no-unused-vars" || group.length === messagesByPage.length,
      )
      .map((group) => group[0]);
  },
};

export default defineConfig([
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  {
    files: ["src/sigweave/report/page/*.js"],
    processor: bundleProcessor,
    languageOptions: {
      sourceType: "script",
      parserOptions: { ecmaFeatures: { impliedStrict: true } },
      globals: Object.fromEntries(PAGE_GLOBALS.map((name) => [name, "readonly"])),
    },
  },
]);
