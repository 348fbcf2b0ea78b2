// Finding one student, for a flag or a regrade request.
const studentShown = () => new URLSearchParams(location.hash.slice(1)).get("student");
let returnTo = "";

function showStudents(shown) {
  $("marking").hidden = shown;
  $("students").hidden = !shown;
  $("to-students").firstChild.textContent = shown ? "Questions " : "Students ";
  if (shown && !studentShown()) $("find").focus();
  return shown;
}

async function showFound() {
  const text = $("find").value, found = await ask("find", { text });
  if (text === $("find").value) $("found").innerHTML = found;
}

async function showStudent() {
  const student = studentShown(), isSame = $("student").dataset.student === student;
  const opened = [...$("student").querySelectorAll(".exercise[open]")].map((each) => each.id);
  $("student").innerHTML = student ? await ask("student", { student }) : "";
  $("student").dataset.student = student;
  if (isSame) opened.forEach((id) => ($(id).open = true));
  await showFound();
}

commands["/"] = $("to-students").onclick = () => {
  if ($("students").hidden) [returnTo, location.hash] = [location.hash, "student="];
  else location.hash = returnTo;
};
$("find").oninput = showFound;
$("find").onkeydown = async ({ key, target }) => {
  if (key !== "Enter") return;
  await showFound();
  target.blur();
  $("found").querySelector("a")?.click();
};
$("student").onclick = ({ target: { dataset: { flag }, value } }) => flag && leaveFor(async () => {
  await ask("flag", { student: studentShown(), flag, cleared: !!value });
  await showStudent();
});
$("student").onsubmit = (event) => {
  event.preventDefault();
  const { question, students, mark: was } = JSON.parse(event.target.dataset.sent);
  const typed = event.target.elements, points = typed.points.value === "" ? null : +typed.points.value;
  const mark = { ticked: [], points, comment: typed.comment.value, finished: points !== null, outdated: false };
  leaveFor(async () => {
    const { changed } = await ask("save", { question, students, was, mark });
    remember({ question, students, before: was, after: mark });
    if (changed) throw new Error(REGRADED);
    await showStudent();
    $("status").textContent = "Saved";
  });
};
start();
