// The page as a marker's own file. Their work is kept in the browser until they download it.
const whenFinished = "That was your whole share. Press “Download marks”, and send that file back.";
const storageKey = `logitlab ${settings.share}`;
const stored = () => JSON.parse(lasting[storageKey] ?? '{"marks": {}, "items": {}, "at": 0}');
const isForgetful = !(lasting instanceof Storage);
let downloadedAt = 0;
const markOf = (answer, kept) => kept.marks[answer.id]?.mark ?? answer.mark;
const isWaiting = (mark) => !mark.finished || mark.outdated;
const shareOf = (id) => settings.questions.find((each) => each.id === id);

function keep(update) {
  const kept = stored();
  update(kept, (kept.at = Math.max(Date.now(), kept.at + 1)));
  try {
    lasting[storageKey] = JSON.stringify(kept);
  } catch {
    throw new Error("Not saved: this browser won’t store it. Download your marks, and try another browser.");
  }
}

function itemsOf(id) {
  const items = new Map(shareOf(id).items.map((item) => [item.id, item]));
  for (const { item, at } of stored().items[id] ?? []) {
    // A change that has been imported is in this file's rubric already, or was overruled.
    if (at > (settings.contents.items[id][item.id]?.at ?? 0)) items.set(item.id, item);
  }
  return { items: [...items.values()] };
}

const requests = {
  questions: () => settings.questions,
  progress(_, kept = stored()) {
    const left = (each) => each.answers.filter((answer) => isWaiting(markOf(answer, kept))).length;
    return Object.fromEntries(settings.questions.map((each) => [each.id, left(each)]));
  },
  open({ question, move, answer, saving }) {
    const saved = saving && requests.save(saving), kept = stored();
    const all = shareOf(question).answers.map((each) => ({ ...each, mark: markOf(each, kept) }));
    const here = all.findIndex((each) => each.id === answer);
    const steps = { at: all[here], forward: all[(here + 1) % all.length], back: all.at(Math.max(here, 0) - 1) };
    const found = steps[move] ?? [...all.slice(here + 1), ...all].find((each) => isWaiting(each.mark));
    const blocks = (numbers) => numbers.map((number) => settings.blocks[number]);
    return {
      ...itemsOf(question),
      stored: saved,
      card: found && { ...found, answer: blocks(found.answer), evidence: blocks(found.evidence) },
      position: all.indexOf(found) + 1,
      total: all.length,
      left: all.filter((each) => isWaiting(each.mark)).length,
      comments: [...new Set(all.flatMap((each) => each.mark.comment.split("\n")))].filter(Boolean),
    };
  },
  save({ question, students, was, mark, score }) {
    const id = Object.keys(students)[0].split(".")[0], { items } = itemsOf(question);
    if (score !== undefined && scoreOf(mark, items) !== score) throw new Error("You changed the rubric in another tab.");
    keep((kept, at) => {
      if (kept.marks[id] && !same(kept.marks[id].mark, was)) throw new Error("You changed this mark in another tab.");
      kept.marks[id] = { mark, at };
    });
    return { items, score };
  },
  item({ question, item }) {
    const marks = shareOf(question).answers.map((answer) => markOf(answer, stored()));
    const before = itemsOf(question).items;
    keep((kept, at) => (kept.items[question] ??= []).push({ item, at }));
    const { items } = itemsOf(question);
    return { items, rescored: marks.filter((mark) => scoreOf(mark, before) !== scoreOf(mark, items)).length };
  },
};

const ask = async (request, details) => requests[request](details);

$("download").onclick = () => inTurn(() => {
  const { format, share, assignment, marker, contents } = settings, { marks, items, at } = stored();
  const file = new Blob([JSON.stringify({ format, share, assignment, marker, marks, items, contents })]);
  downloadedAt = at;
  element("a", { href: URL.createObjectURL(file), download: `${assignment}-marks-${marker}.json` }).click();
  const left = Object.values(requests.progress()).reduce((sum, count) => sum + count);
  say(`Downloaded, with ${plural(left, "answer")} still to mark`);
});
$("forgetful").hidden = !isForgetful;
start(() => isForgetful && stored().at > downloadedAt);
