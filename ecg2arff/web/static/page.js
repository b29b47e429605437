// Everything from the server or the user goes in as text nodes, never as HTML.
"use strict";

const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const pickers = [byId("camera"), byId("file")];
let chosen = null;
let isAnswered = false;
const NOTABLE = 0.005;
const TIMEOUT_SECONDS = 150; // a little over the time that the server gives an upload

// Kept for this tab, which a phone may reload while its camera is open.
const savedToken = () => sessionStorage.getItem("token") ?? "";

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// Lets a long label break after its underscores.
function breakable(tag, text) {
  const made = document.createElement(tag);
  made.append(...text.split(/(_)/).flatMap((part) => (part === "_" ? [part, document.createElement("wbr")] : part)));
  return made;
}

function showStatus(text, failed = false) {
  byId("status").textContent = text;
  byId("status").className = failed ? "failed" : "";
}

async function ask(route, options = {}, request = new AbortController()) {
  const token = savedToken();
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const tooSlow = new Error("The server did not answer in time. Try again.");
  const timer = setTimeout(() => request.abort(tooSlow), 1000 * TIMEOUT_SECONDS);
  let response, answer;
  try {
    response = await fetch(route, { ...options, headers, signal: request.signal });
    answer = await response.json();
  } catch {
    if (request.signal.aborted) throw request.signal.reason;
    if (!response) throw new Error("The server cannot be reached.");
  } finally {
    clearTimeout(timer);
  }
  const isLocked = response.status === 401;
  byId("unlock").hidden = !isLocked;
  byId("pickers").hidden = byId("hint").hidden = isLocked;
  if (isLocked && !token) throw new Error("Enter the server's token.");
  if (typeof answer?.detail === "string") throw new Error(answer.detail);
  if (!response.ok || !Array.isArray(answer?.predictions ?? answer)) {
    throw new Error(`Something other than ecg2arff answered (${response.status}), such as a proxy or a sign-in page.`);
  }
  return answer;
}

function shareRows({ probabilities, model }) {
  const ranked = Object.entries(probabilities ?? {}).sort((a, b) => b[1] - a[1]);
  return ranked.map(([label, share]) => {
    const isFormat = model.confounded_classes.includes(label);
    const row = document.createElement("li");
    row.append(breakable("span", isFormat ? "A paper format, not a diagnosis" : model.class_names[label]));
    row.append(element("span", percent(share)));
    row.className = isFormat ? "format" : "";
    row.style.setProperty("--share", percent(share));
    return row;
  });
}

function figure(report, caption) {
  const made = byId("report").content.querySelector("figure").cloneNode(true);
  const image = made.querySelector("img");
  image.src = report.picture;
  image.style.aspectRatio = Math.min(Math.max(report.aspect, 0.7), 8);
  made.querySelector("figcaption").textContent = caption;
  return made;
}

function regionFigure(report) {
  const weights = report.regions.flat();
  const most = Math.max(...weights);
  if (most < NOTABLE) return element("p", "No single region decides this answer.");
  const made = figure(report, "Orange regions weighed most.");
  const grid = made.querySelector(".regions");
  grid.style.gridTemplateColumns = `repeat(${report.regions[0].length}, 1fr)`;
  for (const weight of weights) {
    grid.appendChild(document.createElement("div")).style.opacity = (0.8 * weight) / most;
  }
  return made;
}

function worth({ right_in_testing: share, seen_in_training: isSeen }) {
  if (isSeen) return "The model was trained on this sheet, so this is no test of it.";
  if (share === null) return "Too few answers like this were tested, on ECGs of this format, to say how often it is right.";
  return `In testing, this answer at about this probability was right ${percent(share)} of the time.`;
}

function section(report) {
  const made = byId("report").content.firstElementChild.cloneNode(true);
  const part = (selector) => made.querySelector(selector);
  const isFinding = report.label !== null;
  made.className = isFinding ? "" : "declined";
  part("h2").textContent = `${report.model.classes.length} classes: ${report.model.name}`;
  part(".answer").append(breakable("span", isFinding ? report.model.class_names[report.label] : "Not read by this model"));
  part(".reason").textContent = isFinding ? worth(report) : "";
  part(".shares").append(...shareRows(report));
  part("figure").replaceWith(...(report.regions ? [regionFigure(report)] : []));
  part("details").append(...report.model.sentences.map((sentence) => element("p", sentence)));
  return made;
}

// One cause only: that which the most models give.
function likeliest(declined) {
  const votes = (report) => declined.filter((other) => other.reason === report.reason).length;
  return declined.reduce((best, report) => (votes(report) > votes(best) ? report : best));
}

function verdict({ predictions: reports, models_disagree: disagree }) {
  const declined = reports.filter((report) => report.label === null);
  const parts = [];
  if (disagree) {
    parts.push(element("h2", "The models disagree"), element("p", "At least one is wrong. Rely on neither answer."));
  }
  if (declined.length) {
    const { reason, advice } = likeliest(declined);
    const heading = declined.length < reports.length ? "Not every model read this ECG" : "This ECG was not read";
    const lines = ["That does not mean that it is normal.", reason, advice, "To learn what it shows, ask a clinician."];
    parts.push(element("h2", heading), ...lines.map((line) => element("p", line)));
  }
  return parts;
}

function measured({ measurements }) {
  if (!measurements) return [];
  const list = Object.assign(document.createElement("dl"), { className: "measurements" });
  for (const [name, value] of Object.entries(measurements)) {
    list.appendChild(document.createElement("div")).append(element("dt", name), element("dd", value));
  }
  return [list];
}

function onReading({ reading, doubts, assumed, remarks }) {
  if (!reading || reading === "failed") return [];
  const lines = { Doubtful: doubts, Note: remarks.join("; "), Assumed: assumed.join("; ") };
  return Object.entries(lines)
    .filter(([, text]) => text)
    .map(([name, text]) => Object.assign(element("p", `${name}: ${text}.`), { className: name === "Doubtful" ? "notice" : "note" }));
}

function showReports(answer) {
  const reports = answer.predictions;
  const isRead = reports.some((report) => report.label !== null);
  byId("verdict").replaceChildren(...verdict(answer));
  const views = [...new Map(reports.map((report) => [report.picture, report])).values()];
  const who = (report) => (views.length > 1 ? report.model.name : "the model");
  byId("reports").replaceChildren(
    ...views.flatMap((report) => [figure(report, `The ECG as ${who(report)} saw it.`), ...measured(report), ...onReading(report)]),
    ...(isRead ? reports.map(section) : []),
  );
}

function field({ name, values, required }) {
  const input = document.createElement(values.length ? "select" : "input");
  if (values.length) input.append(...["", ...values].map((value) => new Option(value, value)));
  else input.inputMode = "decimal";
  const label = element("label", required ? name : `${name}, if known`);
  label.append(Object.assign(input, { name, required }));
  return label;
}

function showFields(models) {
  const needed = new Map();
  for (const { name, values, required } of models.flatMap((model) => model.covariates)) {
    const earlier = needed.get(name) ?? { values: [], required: false };
    needed.set(name, { name, values: [...new Set([...earlier.values, ...values])], required: required || earlier.required });
  }
  byId("patient").replaceChildren(...[...needed.values()].map(field));
  byId("patient").hidden = !needed.size;
}

function choose(picker) {
  const files = [...picker.files];
  picker.value = "";
  if (!files.length) return;
  // The last patient's details must not pass for the next one's.
  if (isAnswered) HTMLFormElement.prototype.reset.call(byId("patient"));
  [chosen, isAnswered] = [files, false];
  return send(files);
}

async function send(files) {
  const [file] = files;
  // So that no report stands under another photo's name, or under other details.
  ["verdict", "reports"].forEach((id) => byId(id).replaceChildren());
  const lacking = [...document.querySelectorAll("#patient :invalid")].map((input) => input.name);
  if (lacking.length) return showStatus(`${file.name}: enter the patient's ${lacking.join(" and ")}.`);
  const body = new FormData(byId("patient"));
  files.forEach((one) => body.append("file", one));
  const controls = [...pickers, ...document.querySelectorAll("#patient input, #patient select")];
  const request = new AbortController();
  Object.assign(byId("cancel"), { hidden: false, onclick: () => request.abort(new Error("Cancelled.")) });
  controls.forEach((one) => (one.disabled = true));
  showStatus(`Reading ${file.name}…`);
  try {
    showReports(await ask("predict", { method: "POST", body }, request));
    isAnswered = true;
    showStatus(file.name);
  } catch (error) {
    showStatus(`${file.name}: ${error.message}`, true);
  } finally {
    byId("cancel").hidden = true;
    controls.forEach((one) => (one.disabled = false));
  }
}

async function useToken(...spellings) {
  for (const token of spellings) {
    // A header cannot hold other characters, and no token has them.
    sessionStorage.setItem("token", token.replace(/[^!-~]/g, "?"));
    try {
      showFields(await ask("models"));
      return showStatus("");
    } catch (error) {
      showStatus(error.message, true);
    }
  }
}

// A link may carry the token after #token=, which browsers never send to a server.
function useLink() {
  const { hash } = location;
  history.replaceState(null, "", location.pathname);
  if (!hash.startsWith("#token=")) return useToken(savedToken());
  // A % in it may be the token's own, or an escape by the browser or by whoever made the link.
  const given = hash.slice("#token=".length);
  const unescaped = given.replace(/%([0-9a-f]{2})/gi, (_, code) => String.fromCharCode(parseInt(code, 16)));
  return useToken(...new Set([unescaped, given]));
}

pickers.forEach((picker) => picker.addEventListener("change", () => choose(picker)));
byId("patient").addEventListener("change", () => chosen && send(chosen));
byId("patient").addEventListener("submit", (event) => event.preventDefault());
byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  useToken(byId("token").value.trim());
});
addEventListener("hashchange", useLink);
useLink();
