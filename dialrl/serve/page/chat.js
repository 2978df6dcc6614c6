// Whatever comes from the user or the table is set as textContent, so it stays text.

const $ = id => document.getElementById(id);
const ATTEMPTS = 3;

let turns = 0;
let isBusy = false;

function element(tag, text = "", ...children) {
  const made = document.createElement(tag);
  made.textContent = text;
  made.append(...children);
  return made;
}

function bubble(speaker, text, rows = []) {
  const made = element("div", text);
  made.className = speaker;
  made.dir = "auto";
  // With a task card, the cells would give away what the user is meant to ask.
  for (const row of $("card").hidden ? rows : []) {
    const cells = Object.entries(row).flatMap(([title, cell]) => [element("dt", title), element("dd", cell)]);
    const label = rows.length > 1 ? Object.values(row)[0] : "Details";
    made.append(element("details", "", element("summary", label), element("dl", "", ...cells)));
  }
  $("log").append(made);
}

function show(stage, thanks = "") {
  for (const id of ["talking", "rating", "ended"]) $(id).hidden = id !== stage;
  $("thanks").textContent = thanks;
  $("erase").hidden = !sessionStorage.id;
  // The question takes the focus and not an answer, so that a stray Enter rates nothing.
  $({talking: "text", rating: "rating", ended: "again"}[stage]).focus();
  $("log").scrollTop = $("log").scrollHeight;
}

// A turn carries its number and a rating may be repeated, so a lost answer is safe to ask for again.
async function call(method, path, body) {
  const headers = {"Content-Type": "application/json"};
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    let response, answer;
    try {
      const signal = AbortSignal.timeout(15000);
      response = await fetch(`dialogues${path}`, {method, headers, signal, body: JSON.stringify(body)});
      answer = response.status === 204 ? null : await response.json();
    } catch {
      await new Promise(resolve => setTimeout(resolve, 400 * attempt));
      continue;
    }
    if (response.ok) return answer;
    throw Object.assign(new Error(answer.detail), {status: response.status});
  }
  throw new Error("The server does not answer. Please try again.");
}

function display(dialogue) {
  const {id, text, card, turns: taken = [], success = null} = dialogue;
  sessionStorage.id = id;
  turns = taken.length;
  $("card").hidden = !card;
  $("card").textContent = `Your task: ${card}`;
  $("log").replaceChildren();
  bubble("system", text);
  for (const turn of taken) {
    bubble("user", turn.user.text ?? JSON.stringify(turn.user.acts));
    bubble("system", turn.text, turn.rows);
  }
  if (success !== null) show("ended", "Thank you.");
  else show(taken.at(-1)?.done ? "rating" : "talking");
}

const begin = async () => display(await call("POST", "", {}));
const reload = async () => display(await call("GET", `/${sessionStorage.id}`));

async function send() {
  const text = $("text").value.trim();
  if (!text) return;
  $("text").value = "";
  try {
    const answer = await call("POST", `/${sessionStorage.id}/turns`, {text, turn: turns + 1});
    turns = answer.turn;
    bubble("user", text);
    bubble("system", answer.text, answer.rows);
    show(answer.done ? "rating" : "talking");
  } catch (error) {
    $("text").value ||= text;
    if (error.status === 409) await reload();
    throw error;
  }
}

async function rate(success) {
  await call("POST", `/${sessionStorage.id}/rating`, {success});
  show("ended", "Thank you.");
}

async function erase() {
  await call("DELETE", `/${sessionStorage.id}`);
  delete sessionStorage.id;
  $("log").replaceChildren();
  show("ended", "The dialogue has been erased.");
}

// One thing happens at a time, and whatever goes wrong is shown.
const handler = action => async event => {
  event?.preventDefault();
  if (isBusy) return;
  isBusy = true;
  $("problem").textContent = "";
  try {
    await action();
  } catch (error) {
    $("problem").textContent = error.message;
    if ([404, 410].includes(error.status) || !$("log").hasChildNodes()) show("ended");
  }
  isBusy = false;
};

const open = handler(async () => {
  if (location.hash.startsWith("#token=")) {
    sessionStorage.token = location.hash.slice("#token=".length);
    history.replaceState(null, "", location.pathname);
  }
  if (!sessionStorage.id) return begin();
  await reload().catch(error => error.status === 404 ? begin() : Promise.reject(error));
});

$("talking").onsubmit = handler(send);
$("finish").onclick = handler(() => show("rating"));
$("yes").onclick = handler(() => rate(true));
$("no").onclick = handler(() => rate(false));
$("again").onclick = handler(begin);
$("erase").onclick = handler(erase);
onhashchange = open;
open();
