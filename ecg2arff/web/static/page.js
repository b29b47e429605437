// Everything from the server or the user goes in as text nodes, never as HTML.
"use strict";

const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const pickers = [byId("camera"), byId("file")];
const NOTABLE = 0.005;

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

async function ask(route, options = {}) {
  const token = savedToken();
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(route, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const isLocked = response.status === 401;
  byId("unlock").hidden = !isLocked;
  byId("pickers").hidden = byId("hint").hidden = isLocked;
  const answer = await response.json().catch(() => ({}));
  if (isLocked && !token) throw new Error("Enter the server's token.");
  if (!response.ok) throw new Error(answer.detail ?? `The server failed (${response.status}).`);
  return answer;
}

function shareRows({ probabilities, model }) {
  const ranked = Object.entries(probabilities ?? {}).sort((a, b) => b[1] - a[1]);
  return ranked.map(([label, share]) => {
    const isFormat = model.confounded_classes.includes(label);
    const row = document.createElement("li");
    row.append(breakable("span", isFormat ? `paper format of ${label}` : label));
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
  if (share === null) return "Too few answers like this were tested to say how often it is right.";
  return `In testing, this answer at about this probability was right ${percent(share)} of the time.`;
}

function section(report) {
  const made = byId("report").content.firstElementChild.cloneNode(true);
  const part = (selector) => made.querySelector(selector);
  const isFinding = report.label !== null;
  made.className = isFinding ? "" : "declined";
  part("h2").textContent = `${report.model.classes.length} classes: ${report.model.name}`;
  part(".answer").append(breakable("span", isFinding ? report.label : "No finding"));
  part(".reason").textContent = isFinding ? worth(report) : report.reason;
  part(".shares").append(...shareRows(report));
  part("figure").replaceWith(...(report.regions ? [regionFigure(report)] : []));
  part("details").append(...report.model.sentences.map((sentence) => element("p", sentence)));
  return made;
}

function showReports(reports) {
  const views = [...new Map(reports.map((report) => [report.picture, report])).values()];
  const who = (report) => (views.length > 1 ? report.model.name : "the model");
  byId("reports").replaceChildren(
    ...views.map((report) => figure(report, `The sheet as ${who(report)} saw it.`)),
    ...reports.map(section),
  );
}

async function send(picker) {
  const [file] = picker.files;
  if (!file) return;
  const body = new FormData();
  body.append("file", file);
  byId("reports").replaceChildren(); // so that no report stands under another photo's name
  pickers.forEach((one) => (one.disabled = true));
  showStatus(`Reading ${file.name}…`);
  try {
    showReports((await ask("predict", { method: "POST", body })).predictions);
    showStatus(file.name);
  } catch (error) {
    showStatus(`${file.name}: ${error.message}`, true);
  } finally {
    pickers.forEach((one) => Object.assign(one, { disabled: false, value: "" }));
  }
}

function useToken(token) {
  // A header cannot hold other characters, and no token has them.
  sessionStorage.setItem("token", token.replace(/[^!-~]/g, "?"));
  ask("models").then(() => showStatus(""), (error) => showStatus(error.message, true));
}

// A link may carry the token after #token=, which browsers never send to a server.
function useLink() {
  const { hash } = location;
  history.replaceState(null, "", location.pathname);
  useToken(hash.startsWith("#token=") ? decodeURIComponent(hash.slice(7)) : savedToken());
}

pickers.forEach((picker) => picker.addEventListener("change", () => send(picker)));
byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  useToken(byId("token").value.trim());
});
addEventListener("hashchange", useLink);
useLink();
