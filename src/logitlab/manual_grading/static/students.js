// Finding one student, for a flag or a regrade request.
const studentShown = () => new URLSearchParams(location.hash.slice(1)).get("student");
const typedIn = (part) => [...part.querySelectorAll("input, textarea")].filter((field) => field.value !== field.defaultValue);
// The pages of students who were left with something typed and not saved.
const setAside = new Map();
let returnTo = "", pageOf;

function showStudents(shown) {
  const isEntering = shown && $("students").hidden;
  $("marking").hidden = shown;
  $("students").hidden = !shown;
  $("to-questions").hidden = !shown || !questions.length;
  if (isEntering) showFound();
  if (isEntering && !studentShown()) $("find").focus();
  return shown;
}

async function showFound() {
  const text = $("find").value, found = await ask("find", { text });
  if (text === $("find").value) $("found").innerHTML = found;
}

async function showAlike(student) {
  const found = await ask("alike", { student });
  if (student === pageOf) $("alike").innerHTML = found;
}

function turnTo(student) {
  if (typedIn($("student")).length) {
    setAside.set(pageOf, [...$("student").children]);
    say(`What you typed for ${$("student").querySelector("h1").firstChild.data.trim()} isn’t saved yet.`);
  }
  $("student").replaceChildren(...setAside.get(student) ?? []);
  setAside.delete(student);
  pageOf = student;
  $("alike").replaceChildren();
  if (student) showAlike(student);
}

// Replaces only the parts that changed. A row that is being typed in waits until it is saved.
async function showStudent(reveal) {
  const student = studentShown(), html = student ? await ask("student", { student }) : "";
  if (student !== pageOf) turnTo(student);
  for (const part of [...element("div", { innerHTML: html }).children]) {
    const old = $(part.id), typed = old ? typedIn(old) : [];
    part.received = part.outerHTML;
    if (!old) $("student").append(part);
    else if (old.isSent || old.received !== part.received && !typed.length) {
      for (const { name, value } of typed) part.querySelector(`[name=${name}]`).value = value;
      part.open = old.open;
      part.classList.toggle("unsaved", typed.length > 0);
      const focused = old.contains(document.activeElement) && document.activeElement.name;
      old.replaceWith(part);
      if (focused) part.querySelector(`[name=${focused}]`).focus();
    }
  }
  const row = [...$("student").children].find((each) => reveal && [each.id, each.dataset.answer].includes(reveal));
  if (!row) return;
  row.open = true;
  row.scrollIntoView();
}

// The box takes the focus at once, so that no letter of a name can act as a key.
commands["/"] = () => {
  if ($("students").hidden) [returnTo, location.hash] = [location.hash, "student="];
  showStudents(true);
  $("find").select();
};
$("to-questions").onclick = () => (location.hash = returnTo);
$("find").oninput = showFound;
$("find").onkeydown = async ({ key, target }) => {
  if (key !== "Enter") return;
  await showFound();
  if (!$("found").querySelector("a")) return;
  target.blur();
  $("found").querySelector("a").click();
};
$("student").onclick = ({ detail, target: { dataset: { flag }, value } }) => flag && detail < 2 && canMark() && leaveFor(async () => {
  await ask("flag", { student: pageOf, flag, cleared: !!value });
  await showStudent();
  showFound();
});
$("student").oninput = ({ target }) => {
  const row = target.closest(".exercise");
  row.classList.toggle("unsaved", typedIn(row).length > 0);
  if (target.name === "points") numberIn(target);
};
$("student").onsubmit = (event) => {
  event.preventDefault();
  if (paused) return canMark();
  const form = event.target, row = form.closest(".exercise"), student = pageOf;
  const { question, students, mark: was } = JSON.parse(form.dataset.sent);
  const fields = typedIn(row).map((field) => [field, field.value]), points = numberIn(form.points);
  const mark = { ticked: [], points, comment: form.comment.value, finished: points !== null, outdated: false };
  leaveFor(async () => {
    row.isSent = true;
    const { changed, score } = await ask("save", { question, students, was, mark });
    for (const [field, value] of fields) field.defaultValue = value;
    if (changed) throw new Error(REGRADED);
    remember({ student, question, students, before: was, after: mark });
    await showStudent();
    say(score === null ? "Saved, with no override" : `Saved as ${rounded(score)}`);
  });
};
start(() => setAside.size || typedIn($("student")).length);
