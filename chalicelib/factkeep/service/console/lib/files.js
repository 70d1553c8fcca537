// Files in and out. The service reads and writes every format, so that each is understood in one place.
import { admin, ApiError } from "./api.js";
import { saveFile } from "./download.js";

const ATTEMPTS = 4;
const PART_BYTES = 2 * 2 ** 20;
// What one request carries, and what the service unpacks it to.
const PACKED_BYTES = 4_400_000;
const UNPACKED_BYTES = 64 * 2 ** 20;
const NEW_LISTED = 20;
const MOST_LISTED = 1000;
const WORTH_RETRYING = [0, 429, 502, 503, 504];

const decode = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

const encode = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(blob);
  });

const through = (blob, stream) => new Response(blob.stream().pipeThrough(stream));

/** One step of an import or export. Each is safe to repeat, so a hiccup does not end a long job. */
async function step(path, body, signal, onRetry) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await admin("POST", path, { body, signal });
    } catch (error) {
      if (attempt === ATTEMPTS || !WORTH_RETRYING.includes(error.status)) throw error;
      onRetry?.();
      await new Promise((resolve) => setTimeout(resolve, 250 * 2 ** attempt));
    }
  }
}

/** Where the part that starts at `start` ends. Only JSON Lines can be cut, and only after a line. */
async function partEnd(file, start) {
  if (file.size - start <= PART_BYTES) return file.size;
  const isJsonLines = /^\s*\{(?!.*[[{]\s*\n)[^\S\r\n]*\S/.test(await file.slice(0, 1024).text());
  const bytes = new Uint8Array(await file.slice(start, start + PART_BYTES).arrayBuffer());
  const length = bytes.lastIndexOf(10) + 1;
  return isJsonLines && length ? start + length : file.size;
}

async function nextPart(file, start) {
  let end, packed;
  try {
    end = await partEnd(file, start);
    if (end - start <= UNPACKED_BYTES)
      packed = await through(file.slice(start, end), new CompressionStream("gzip")).blob();
  } catch {
    throw new ApiError(400, { code: "file_changed" });
  }
  if (!packed || packed.size > PACKED_BYTES) throw new ApiError(413, { code: "too_large" });
  return { end, data: await encode(packed) };
}

/** Has the service turn a file into batches of records. They are kept compressed, as blobs. */
export async function readFile(file, options, { signal, onProgress }) {
  const read = { batches: [], problems: [], notes: [], columns: [], bad: 0, backup: false };
  let start = 0;
  let position;
  do {
    const { end, data } = await nextPart(file, start);
    const reply = await step(
      "import/read",
      { ...options, data, gzip: true, position, last: end === file.size },
      signal,
    );
    read.batches.push(...reply.batches.map((batch) => ({ ...batch, records: new Blob([decode(batch.records)]) })));
    read.problems.push(...reply.problems.slice(0, MOST_LISTED - read.problems.length));
    read.notes.push(...reply.notes);
    read.columns.push(...reply.columns.filter(({ heading }) => !read.columns.some((seen) => seen.heading === heading)));
    read.bad += reply.bad;
    read.backup ||= reply.backup;
    [start, position] = [end, reply.position];
    onProgress({ phase: "read", done: end / file.size });
  } while (start < file.size);
  return read;
}

/** Sends one batch, adds its counts to `report`, and returns each row's result. */
async function sendBatch(path, options, { sheet, rows, records }, report, signal) {
  // The records are never parsed here, since JavaScript would round their numbers.
  const text = await through(records, new DecompressionStream("gzip")).text();
  const body = `${JSON.stringify({ ...options, state: report.state }).slice(0, -1)},"records":${text}}`;
  const reply = await step(path, body, signal, () => (report.repeated = true));
  report.state = reply.state;
  for (const [name, count] of Object.entries(reply.counts)) report.counts[name] = (report.counts[name] ?? 0) + count;
  return reply.results.map((result, index) => ({ ...result, sheet, row: rows[index] }));
}

function list(report, { status, preview, problem, sheet, row }) {
  if (problem && report.problems.length < MOST_LISTED) report.problems.push({ ...problem, sheet, row });
  if (!preview) return;
  const listed = (report.changes[preview.type === "fact" ? status : preview.type] ??= []);
  const most = status === "created" && preview.type === "fact" ? NEW_LISTED : MOST_LISTED;
  if (listed.length < most) listed.push({ ...preview, status, sheet, row });
}

/** A dry run of every batch. Only here can a fact that two batches name be found. */
export async function checkRecords(path, options, read, { signal, onProgress }) {
  const report = { counts: { bad: read.bad }, problems: [...read.problems], changes: {} };
  const seen = new Map();
  for (const [number, batch] of read.batches.entries()) {
    for (const result of await sendBatch(path, { ...options, dry_run: true }, batch, report, signal)) {
      const { identity, content, status, sheet, row } = result;
      const first = identity && seen.get(identity);
      if (!first) {
        if (identity) seen.set(identity, { content, sheet, row });
        list(report, result);
      } else if (first.content !== content) {
        report.counts[status]--;
        report.counts.bad++;
        list(report, { sheet, row, problem: { code: "duplicate", first } });
      } else if (status === "created" || status === "updated") {
        report.counts[status]--;
        report.counts.unchanged++;
      }
    }
    onProgress({ phase: "check", done: (number + 1) / read.batches.length });
  }
  report.problems.sort((a, b) => (a.sheet ?? "").localeCompare(b.sheet ?? "") || a.row - b.row);
  return report;
}

/** What `writeRecords` fills in. */
export const emptyWrite = ({ state }) => ({ state, counts: {}, problems: [], changes: {}, batches: 0, written: true });

/** Writes the batches that `report` does not count yet, so after an interruption it goes on from there. */
export async function writeRecords(path, options, read, report, { signal, onProgress }) {
  while (report.batches < read.batches.length) {
    onProgress({ phase: "write", done: report.batches / read.batches.length });
    const results = await sendBatch(path, options, read.batches[report.batches], report, signal);
    if (results.some(({ problem }) => problem)) throw new ApiError(400, { code: "changed" });
    results.forEach((result) => list(report, result));
    report.batches++;
  }
  return report;
}

/** Saves an export once it is whole, so a failure never leaves half a file. Returns its number of rows. */
export async function exportFile(path, options, { signal, onProgress }) {
  const pieces = [];
  let rows = 0;
  let reply;
  do {
    reply = await step(path, { ...options, cursor: reply?.next_cursor }, signal);
    pieces.push(new Blob([decode(reply.data)]));
    onProgress((rows += reply.rows));
  } while (reply.next_cursor);
  saveFile(reply.filename, new Blob(pieces, { type: reply.content_type }));
  return rows;
}
