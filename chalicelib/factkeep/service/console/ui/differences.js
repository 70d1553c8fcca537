// Two versions of a fact, with what differs marked.
import { isJson, isWholeDay, valueText } from "../lib/drafts.js";
import { dateTime, t } from "../lib/i18n.js";
import { html, useMemo } from "../lib/view.js";
import { LongText, typeNames } from "./facts.js";

// Matching words one by one takes the product of the two lengths.
const MOST_COMPARISONS = 1_000_000;

function eventTime({ happened_at, created_at }) {
  if (!happened_at || happened_at === created_at) return t("Not given");
  return isWholeDay(happened_at) || happened_at.length === 10 ? happened_at.slice(0, 10) : dateTime(happened_at);
}

const comparable = (fact) => [
  ["value", t("Value"), valueText(fact)],
  ["format", t("Value format"), isJson(fact) ? "JSON" : t("Text")],
  ["description", t("Description"), fact.description ?? ""],
  ["type", t("Type"), typeNames()[fact.memory_type]],
  ["happened", t("Date of the event"), eventTime(fact)],
  ["confidence", t("Confidence"), String(fact.confidence)],
  ["expiry", t("Expires"), fact.expires_at ? dateTime(fact.expires_at) : t("Never")],
  ["lock", t("Locked"), fact.locked ? t("Yes") : t("No")],
];

/** `{name, label, was, now}` for each part of a fact that can change. */
export function compare(before, after) {
  const old = comparable(before);
  return comparable(after).map(([name, label, now], at) => ({ name, label, was: old[at][2], now }));
}

export const differences = (before, after) => compare(before, after).filter(({ was, now }) => was !== now);

/** For each word, whether it is in the longest sequence that both lists share. */
function sharedWords(words, others) {
  if (words.length * others.length > MOST_COMPARISONS) return words.map(() => false);
  const longest = Array.from({ length: words.length + 1 }, () => new Uint16Array(others.length + 1));
  for (let i = words.length - 1; i >= 0; i--) {
    for (let j = others.length - 1; j >= 0; j--) {
      longest[i][j] =
        words[i] === others[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  let j = 0;
  return words.map((word, i) => {
    while (j < others.length && word !== others[j] && longest[i][j + 1] > longest[i + 1][j]) j++;
    return word === others[j] && ++j > 0;
  });
}

/** The text in runs, `{text, same}`, by whether `other` has them too. */
function runsOf(text, other) {
  const [words, others] = [text, other].map((side) => side.split(/([\s,]+)/));
  const shortest = Math.min(words.length, others.length);
  let [head, tail] = [0, 0];
  while (head < shortest && words[head] === others[head]) head++;
  while (head + tail < shortest && words.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const middle = sharedWords(words.slice(head, words.length - tail), others.slice(head, others.length - tail));
  const runs = [];
  words.forEach((word, at) => {
    // A space between two changed words belongs to the change.
    const between = at % 2 === 1 && middle[at - head - 1] === false && middle[at - head + 1] === false;
    const same = (middle[at - head] ?? true) && !between;
    if (runs.at(-1)?.same === same) runs.at(-1).text += word;
    else runs.push({ text: word, same });
  });
  return runs;
}

/** In a long text, the first change may be far from the start. */
function scrollToChange(mark) {
  if (mark) requestAnimationFrame(() => mark.offsetTop > 100 && mark.parentElement?.scrollTo(0, mark.offsetTop - 48));
}

/** One side of a change. `tag` is "del" or "ins", and marks the words that `other` lacks. */
export function Side({ tag, label, text, other }) {
  const runs = useMemo(() => runsOf(text, other), [text, other]);
  const first = runs.find(({ same }) => !same);
  return html`
    <${LongText} kind=${tag} text=${text}>
      ${
        label &&
        html`
          <span class="visually-hidden">${`${label}: `}</span>
        `
      }
      ${runs.map((run) =>
        run.same
          ? run.text
          : html`
              <${tag} ref=${run === first ? scrollToChange : null}>${run.text}<//>
            `,
      )}
    <//>
  `;
}

/** Each of `parts`, as it was and as it is. */
export const Differences = ({ parts }) =>
  parts.map(({ name, label, was, now }) =>
    name !== "value" && name !== "description"
      ? html`
          <p>
            <span class="hint">${`${label}: `}</span>
            <del>${was}</del>
            ${" → "}
            <ins>${now}</ins>
          </p>
        `
      : html`
          <div>
            <div class="hint">${label}</div>
            ${
              was &&
              html`
                <${Side} tag="del" label=${t("Before")} text=${was} other=${now} />
              `
            }
            <${Side} tag="ins" label=${t("After")} text=${now} other=${was} />
          </div>
        `,
  );
