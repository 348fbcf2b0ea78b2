"use strict";
// Shows answers and passes on what the marker does. live.js or offline.js supplies `ask`.
const $ = (id) => document.getElementById(id);
const settings = JSON.parse($("settings").textContent);
const ITEM_KEYS = "1234567890qwertyuiop";
const REGRADED = "This work was regraded as you marked it. Please look again.";
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

let questions = [], question, view, card, showNames = false, evidenceShown;
let moving = true, queue = Promise.resolve(), pending = 0, failures = 0;
const undoKey = `logitlab-undo ${location.pathname} ${settings.share}`;
const undoable = JSON.parse(sessionStorage[undoKey] ?? "[]");

function notify(text) {
  Object.assign($("notice"), { textContent: text, hidden: !text });
}

// Requests go one at a time, in order. A refusal drops those that were waiting behind it.
function inTurn(action) {
  const turn = failures;
  pending++;
  queue = queue.then(async () => {
    try {
      if (turn === failures) await action();
    } catch (error) {
      moving = true;
      await refresh().catch(() => {});
      failures++;
      moving = false;
      notify(error.message);
    }
    pending--;
  });
}

// Keys are ignored until the new answer shows, so that none can land on an unseen one.
function leaveFor(action) {
  moving = true;
  notify("");
  $("status").textContent = "";
  inTurn(async () => {
    await action();
    moving = false;
  });
}

async function open(move, { to = question, answer = card?.id, alone = false, ...rest } = {}) {
  const isNew = to !== question;
  view = await ask("open", { question: to.id, move, answer: answer ?? "", alone, ...rest });
  card = view.card && { ...view.card, alone, saved: view.card.mark };
  question = to;
  if (isNew || !card) await showProgress();
  if (isNew) showQuestion();
  showCard();
}

const go = (move, options) => leaveFor(() => open(move, options));
const byId = (id) => questions.find((each) => each.id === id);
const refresh = () => ($("marking").hidden ? showStudent() : open("at", { alone: card?.alone }));

function remember(step) {
  if (step) undoable.push(step);
  sessionStorage[undoKey] = JSON.stringify(undoable.slice(-200));
}

function change(changes, { typing = false, leaving = false } = {}) {
  if (!card) return;
  const own = card, { id, students, alone, mark: before } = card, last = undoable.at(-1);
  own.mark = { ...before, ...(before.outdated && { finished: false }), ...changes, outdated: false };
  if (same(before, own.mark)) return void (own.mark = before);
  if (typing && last?.typing === typing && same(last.after, before) && last.id === id) {
    last.after = own.mark;
    remember();
  } else {
    remember({ question: question.id, id, students, alone, before, after: own.mark, typing });
  }
  if (leaving) return;
  showMark();
  const asked = question.id;
  inTurn(async () => {
    const mark = own.mark;
    if (mark === own.saved) return;
    const { changed } = await ask("save", { question: asked, students, was: own.saved, mark });
    own.saved = mark;
    if (changed) throw new Error(REGRADED);
  });
}

const liveItems = () => view.items.filter((item) => !item.removed);

function toggle(item) {
  if (!card || !item) return;
  const ticked = new Set(card.mark.ticked);
  if (!ticked.delete(item.id)) ticked.add(item.id);
  change({ ticked: [...ticked].sort(), points: null });
}

function fullMarks() {
  const ticked = liveItems().filter((item) => item.points > 0).map((item) => item.id).sort();
  change({ ticked, points: sumOf(ticked) === question.points ? null : question.points });
}

// Only for show. The score that is kept is worked out in Python.
function sumOf(ticked) {
  const sum = liveItems().reduce((sum, item) => sum + item.points * ticked.includes(item.id), 0);
  return Math.min(Math.max(+sum.toFixed(6), 0), question.points);
}

function next() {
  if (!card) return $("onward").click();
  change({ finished: true }, { leaving: true });
  const { mark, students } = card;
  const said = `Answer ${view.position}: ${mark.points ?? sumOf(mark.ticked)} / ${question.points}`;
  leaveFor(async () => {
    await open("next", { saving: mark === card.saved ? null : { students, was: card.saved, mark } });
    if (view.changed) return notify(REGRADED);
    $("status").textContent = `${said}, saved`;
  });
}

function changeItem(was, item) {
  inTurn(async () => {
    Object.assign(view, await ask("item", { question: question.id, was, item }));
    remember({ question: question.id, item, was: was ?? { ...item, removed: true } });
    showMark();
    if (!was) toggle(item);
  });
}

function undo() {
  const step = undoable.pop();
  if (!step) return;
  remember();
  leaveFor(async () => {
    const { question: id, students, alone } = step;
    if (step.item) await ask("item", { question: id, was: step.item, item: step.was });
    else await ask("save", { question: id, students, was: step.after, mark: step.before });
    if ($("marking").hidden || !byId(id)) await refresh();
    else await open("at", { to: byId(id), answer: step.id, alone });
    $("status").textContent = "Undone";
  });
}

async function showProgress() {
  const left = await ask("progress", {});
  for (const each of questions) each.left = left[each.id];
  const label = (each) => `${each.left ? "" : "✓ "}${each.title}`;
  $("question").replaceChildren(...questions.map((each) => new Option(label(each), each.id)));
  $("question").value = question.id;
}

function showQuestion() {
  $("brief").innerHTML = question.brief;
  $("notes").innerHTML = question.notes;
  $("most").textContent = $("score").max = question.points;
}

function showCard() {
  const place = { question: question.id, ...(card && { answer: card.id }) };
  history.replaceState(null, "", "#" + new URLSearchParams(card?.alone ? { ...place, alone: 1 } : place));
  Object.assign($("progress"), { max: view.total || 1, value: view.total - view.left });
  $("left").textContent = `${view.left} of ${view.total} to mark`;
  $("position").textContent = view.position ? `Answer ${view.position}` : card ? "Blank answer" : "";
  $("answer").innerHTML = card?.answer.join("") ?? "";
  // Students often have the very same plots, which then needn't be decoded again.
  const evidence = card?.evidence.join("") ?? "";
  if (evidence !== evidenceShown) $("evidence").innerHTML = evidenceShown = evidence;
  $("work").scrollTop = $("evidence").scrollTop = 0;
  $("done").hidden = !!card;
  $("comment").disabled = $("score").disabled = !card;
  if (!card) showDone();
  showWho();
  showMark();
}

function showDone() {
  const onward = questions.find((each) => each.left && each !== question);
  $("done").firstElementChild.textContent = view.left ? "No more for you here" : "This question is marked";
  $("done").children[1].textContent = view.left
    ? `${plural(view.left, "answer")} left, with ${view.elsewhere.join(", ")}. An answer on a closed page is free again in about two minutes.`
    : onward ? "" : whenFinished;
  Object.assign($("onward"), { hidden: !onward, textContent: `Go on to “${onward?.title}”` });
  $("onward").onclick = () => onward && go("next", { to: onward, answer: "" });
  $("take").hidden = !view.inFiles;
}

function showWho() {
  const ids = Object.keys(card?.students ?? {}), many = ids.length > 1;
  const link = (id, n) => element("a", {
    textContent: showNames ? card.names[n] : n + 1,
    title: many ? "Mark this one on its own" : "All of this student’s work",
    href: "#" + new URLSearchParams(many ? { question: question.id, answer: id, alone: 1 } : { student: id }),
  });
  const links = card?.names && (many || showNames) ? ids.slice(0, 50).map(link) : [];
  $("names").replaceChildren(many ? `${ids.length} students wrote this` : "", ...links);
  if (card?.marker && card.mark.finished) $("names").prepend(`Marked by ${card.marker}. `);
}

function showMark() {
  const mark = card?.mark ?? { ticked: [], points: null, comment: "" };
  $("items").replaceChildren(...liveItems().map((item, n) => {
    const row = $("item").content.cloneNode(true), [tick, edit] = row.querySelectorAll("button");
    const [key, words, points] = tick.children;
    key.textContent = ITEM_KEYS[n] ?? "";
    Object.assign(words, item.html ? { innerHTML: item.html } : { textContent: item.text });
    points.textContent = +item.points.toFixed(2);
    tick.setAttribute("aria-checked", mark.ticked.includes(item.id));
    tick.onclick = () => moving || toggle(item);
    edit.onclick = () => editItem(item);
    return row;
  }));
  const score = mark.points ?? (mark.ticked.length || mark.finished ? sumOf(mark.ticked) : "");
  if (document.activeElement !== $("score")) $("score").value = score;
  if ($("comment").value !== mark.comment) $("comment").value = mark.comment;
  $("undo").disabled = !undoable.length;
  const offered = liveItems().reduce((sum, item) => sum + Math.max(item.points, 0), 0);
  const warnings = [
    mark.outdated && "The work or its points changed after this mark was given. Enter confirms it.",
    card?.heldBy && `${card.heldBy} has this answer too.`,
    card?.extra && `It also has ${card.extra} of extra credit.`,
    view.schemeChanged && "The scheme in source/ changed after marking began. This rubric is the one that counts.",
    mark.points !== null && offered && "The score was typed, so it doesn’t follow the rubric.",
  ].filter(Boolean);
  Object.assign($("warning"), { textContent: warnings.join(" "), hidden: !warnings.length });
}

async function followAddress() {
  const place = new URLSearchParams(location.hash.slice(1));
  if (settings.xsrf && showStudents(place.has("student") || !questions.length)) return showStudent();
  const left = byId(place.get("question")) ? {} : await ask("progress", {});
  const to = byId(place.get("question")) ?? questions.find((each) => left[each.id]) ?? questions[0];
  await open("at", { to, answer: place.get("answer") ?? "", alone: place.has("alone") });
}

function start() {
  addEventListener("hashchange", () => leaveFor(followAddress));
  addEventListener("beforeunload", (event) => pending && event.preventDefault());
  leaveFor(async () => {
    questions = await ask("questions", {});
    await followAddress();
  });
}
