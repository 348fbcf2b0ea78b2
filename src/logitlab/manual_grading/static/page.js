"use strict";
// Shows answers and passes on what the marker does. live.js or offline.js supplies `ask`.
const $ = (id) => document.getElementById(id);
const settings = JSON.parse($("settings").textContent);
const ITEM_KEYS = "1234567890qwertyuiop";
const REGRADED = "This work was regraded as you marked it. Please read it again.";
const DOUBLE_PRESS = 500;
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (points) => +points.toFixed(2);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const say = (text) => ($("status").textContent = text);

// Where the browser stores nothing, this gives an object that lasts as long as the page.
function openStorage(name) {
  let readable = {};
  try {
    readable = { ...window[name] };
    window[name].setItem("logitlab", "writable");
    return window[name];
  } catch {
    return readable;
  }
}

const lasting = openStorage("localStorage"), forTab = openStorage("sessionStorage");
const pageKey = `${location.pathname} ${settings.share}`;
const undoable = JSON.parse(forTab[`logitlab-undo ${pageKey}`] ?? "[]");
let questions = [], question, view, card, showNames = false, evidenceShown, shownAt = 0;
let queue = Promise.resolve(), pending = 0, failures = 0;
// Marking keys do nothing while another answer is on its way, or after a surprise until Esc.
let moving = true, paused = false, wasAway = false;

function notify(text) {
  $("notice").firstElementChild.textContent = text;
  $("notice").hidden = !text;
  $("resume").hidden = !paused;
  document.body.classList.toggle("paused", paused);
}

function pause(text) {
  paused = true;
  notify(text);
}

function resume() {
  paused = false;
  notify("");
  if (!$("marking").hidden) save();
}

// Requests go one at a time, in order. A refusal drops those that were waiting behind it.
function inTurn(action) {
  const turn = failures;
  pending++;
  queue = queue.then(async () => {
    try {
      if (turn === failures) await action();
    } catch (error) {
      moving = paused = true;
      await refresh().catch(() => {});
      failures++;
      moving = false;
      say("");
      pause(error.message);
    }
    pending--;
  });
}

function leaveFor(action) {
  moving = true;
  say("");
  inTurn(async () => {
    wasAway = false;
    await action();
    moving = false;
    if (wasAway) pause("The server is back. Check which answer is showing.");
  });
}

// A comment stays in the browser until the server has it, so no conflict or reload can lose it.
const draftKey = (own) => `logitlab-draft ${pageKey} ${own.question} ${own.id}`;

function keepDraft(own) {
  if (own.mark.comment === own.saved.comment) delete lasting[draftKey(own)];
  else lasting[draftKey(own)] = JSON.stringify([own.saved.comment, own.mark.comment]);
}

function restoreDraft() {
  if (!card || !lasting[draftKey(card)]) return;
  const [earlier, typed] = JSON.parse(lasting[draftKey(card)]), { comment } = card.saved;
  change({ comment: comment === earlier || typed.includes(comment) ? typed : `${comment}\n${typed}` });
  keepDraft(card);
}

// The server refuses a mark if the score that was shown isn't the one that it would store.
function unsaved(own) {
  if (!own || paused || own.mark === own.saved) return null;
  return { question: own.question, students: own.students, was: own.saved, mark: own.mark, score: scoreOf(own.mark) };
}

function noteSaved(own, { mark }, stored) {
  own.saved = mark;
  keepDraft(own);
  if (stored.changed) throw new Error(REGRADED);
  const score = stored.score === null ? "no score" : `${rounded(stored.score)} / ${question.points}`;
  say(`Answer ${view.position}: ${score}, saved${mark.finished ? "" : ", not finished"}`);
}

function save(own = card) {
  inTurn(async () => {
    const saving = own === card && unsaved(own);
    if (!saving) return;
    const stored = await ask("save", saving);
    view.items = stored.items;
    noteSaved(own, saving, stored);
    showMark();
  });
}

async function open(move, { to = question, answer = card?.id, alone = false } = {}) {
  const left = card, markLeft = card?.mark, saving = unsaved(card), isNew = to !== question;
  const reply = await ask("open", { question: to.id, move, answer: answer ?? "", alone, saving });
  if (saving) noteSaved(left, saving, reply.stored);
  if (isNew || !reply.card) await showProgress(to);
  // A comment that was typed during the wait belongs to the answer that is still showing.
  if (!paused && card?.mark !== markLeft) return open("at", { alone: left.alone });
  [view, question] = [reply, to];
  card = view.card && { ...view.card, question: to.id, alone, saved: view.card.mark, first: view.card.mark };
  if (isNew || card?.id !== left?.id) shownAt = performance.now();
  else if (card && card.students[card.id] !== left.students[card.id]) pause(REGRADED);
  if (isNew) showQuestion();
  restoreDraft();
  showCard();
}

const go = (move, options) => leaveFor(() => open(move, options));
const byId = (id) => questions.find((each) => each.id === id);
const refresh = () => ($("marking").hidden ? showStudent() : open("at", { alone: card?.alone }));

function remember(step) {
  if (step) undoable.push(step);
  forTab[`logitlab-undo ${pageKey}`] = JSON.stringify(undoable.slice(-200));
}

function change(changes, { typing = false, leaving = false } = {}) {
  if (!card) return;
  const { id, students, alone, mark: before } = card, last = undoable.at(-1);
  const after = { ...before, ...(before.outdated && { finished: false }), ...changes, outdated: false };
  if (same(before, after)) return;
  card.mark = after;
  if (typing && last?.typing === typing && same(last.after, before) && last.id === id) {
    last.after = after;
    remember();
  } else {
    remember({ question: question.id, id, students, alone, before, after, typing });
  }
  if (!leaving) save();
  showMark();
  keepDraft(card);
}

const liveItems = () => view.items.filter((item) => !item.removed);

function tick(ticked, points = null) {
  $("score").setCustomValidity("");
  change({ ticked: [...ticked].sort(), points });
  showMark();
}

function toggle(item) {
  if (!card || !item) return;
  const ticked = new Set(card.mark.ticked);
  if (!ticked.delete(item.id)) ticked.add(item.id);
  tick(ticked);
}

function fullMarks() {
  const ticked = liveItems().filter((item) => item.points > 0).map((item) => item.id);
  tick(ticked, Math.abs(sumOf(ticked) - question.points) < 1e-6 ? null : question.points);
}

function sumOf(ticked, items = view.items) {
  const sum = items.reduce((sum, item) => sum + (ticked.includes(item.id) && !item.removed ? item.points : 0), 0);
  return Math.min(Math.max(sum, 0), question.points);
}

const scoreOf = (mark, items) => mark.points ?? (mark.ticked.length || mark.finished ? sumOf(mark.ticked, items) : null);

function next(isSecondClick) {
  if (!card) return $("onward").click();
  if (card.mark === card.first && (isSecondClick || performance.now() - shownAt < DOUBLE_PRESS)) {
    return say("A double press finishes only one answer. This one is unchanged.");
  }
  if (!$("score").reportValidity()) return;
  change({ finished: true }, { leaving: true });
  go("next");
}

function changeItem(was, item) {
  inTurn(async () => {
    const { items, rescored } = await ask("item", { question: question.id, was, item });
    view.items = items;
    remember({ question: question.id, item, was: was ?? { ...item, removed: true } });
    say(`Item saved. It changed ${plural(rescored, "score")}.`);
    showMark();
    if (!was) toggle(item);
  });
}

// A student's page undoes only what was done on that page, and the questions only their own steps.
const stepToUndo = () => undoable.findLastIndex((step) =>
  $("marking").hidden ? step.student && step.student === studentShown() : !step.student && byId(step.question));

function undo() {
  if (stepToUndo() < 0) return say("There is nothing to undo here.");
  const [step] = undoable.splice(stepToUndo(), 1), { question: id, students, alone } = step;
  remember();
  $("score").setCustomValidity("");
  leaveFor(async () => {
    if (step.item) await ask("item", { question: id, was: step.item, item: step.was });
    else await ask("save", { question: id, students, was: step.after, mark: step.before });
    if (step.student) await showStudent(id);
    else await open("at", { to: byId(id), answer: step.id, alone });
    say(step.item ? `Undone: the change to “${step.item.text}”` : "Undone");
  });
}

async function showProgress(current) {
  const left = await ask("progress", {});
  for (const each of questions) each.left = left[each.id];
  const label = (each) => `${each.left ? "" : "✓ "}${each.title}`;
  $("question").replaceChildren(...questions.map((each) => new Option(label(each), each.id)));
  $("question").value = current.id;
}

function showQuestion() {
  $("brief").innerHTML = question.brief;
  $("notes").innerHTML = question.notes;
  $("most").textContent = $("score").max = question.points;
}

function showCard() {
  const place = { question: question.id, ...(card && { answer: card.id }), ...(card?.alone && { alone: 1 }) };
  if (!$("marking").hidden) history.replaceState(null, "", "#" + new URLSearchParams(place));
  $("question").value = question.id;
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
  $("enlarge").disabled = !$("work").querySelector("img");
  $("score").setCustomValidity("");
  $("score").blur();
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
  $("names").replaceChildren(...many ? [`${ids.length} students wrote this`] : [], ...links);
  if (card?.marker && card.mark.finished) $("names").prepend(`Marked by ${card.marker}. `);
}

let itemsShown;

// The buttons are made anew only if the rubric has changed, so that a click in progress counts.
function showItems() {
  if (itemsShown === JSON.stringify(liveItems())) return;
  itemsShown = JSON.stringify(liveItems());
  $("items").replaceChildren(...liveItems().map((item, n) => {
    const row = $("item").content.cloneNode(true), [box, edit] = row.querySelectorAll("button");
    const [key, words, points] = box.children;
    key.textContent = ITEM_KEYS[n] ?? "";
    Object.assign(words, item.html ? { innerHTML: item.html } : { textContent: item.text });
    points.textContent = rounded(item.points);
    box.onclick = () => canMark() && toggle(item);
    edit.onclick = () => canMark() && editItem(item);
    return row;
  }));
}

function showMark() {
  const mark = card?.mark ?? { ticked: [], points: null, comment: "" }, score = scoreOf(mark);
  showItems();
  liveItems().forEach((item, n) => ($("items").children[n].firstChild.ariaChecked = mark.ticked.includes(item.id)));
  if (document.activeElement !== $("score") && $("score").validity.valid) $("score").value = score === null ? "" : rounded(score);
  if ($("comment").value !== mark.comment) $("comment").value = mark.comment;
  $("undo").disabled = stepToUndo() < 0;
  const offered = rounded(liveItems().reduce((sum, item) => sum + Math.max(item.points, 0), 0));
  const warnings = [
    mark.outdated && "The work or its points changed after this mark was given. Enter confirms it.",
    card?.ungraded && "The gradebook has another version of this work, so run “logitlab grade”.",
    card?.heldBy && `${card.heldBy} has this answer too.`,
    card?.extra && `It also has ${card.extra} of extra credit.`,
    liveItems().length && offered !== rounded(question.points) && `The items add up to ${offered}, but the question is worth ${question.points}.`,
    view.schemeChanged && "The scheme in source/ changed after marking began. This rubric is the one that counts.",
    mark.points !== null && offered && "The score was typed, so it doesn’t follow the rubric.",
  ].filter(Boolean);
  Object.assign($("warning"), { textContent: warnings.join(" "), hidden: !warnings.length });
}

async function followAddress() {
  const place = new URLSearchParams(location.hash.slice(1));
  if (settings.xsrf && showStudents(place.has("student") || !questions.length)) return showStudent(place.get("show"));
  const left = byId(place.get("question")) ? {} : await ask("progress", {});
  const to = byId(place.get("question")) ?? questions.find((each) => left[each.id]) ?? questions[0];
  await open("at", { to, answer: place.get("answer") ?? "", alone: place.has("alone") });
}

// `wouldLose` says whether closing the page now would lose something that was typed.
function start(wouldLose) {
  addEventListener("hashchange", () => leaveFor(followAddress));
  addEventListener("beforeunload", (event) => (pending || wouldLose()) && event.preventDefault());
  leaveFor(async () => {
    questions = await ask("questions", {});
    await followAddress();
  });
}
