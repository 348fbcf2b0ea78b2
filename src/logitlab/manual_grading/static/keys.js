// The keyboard, the comment box and the dialogs.
let picked = -1, pictureShown = -1, pointsBefore = null;

function canMark() {
  if (paused) $("resume").animate({ scale: [1.25, 1] }, 250);
  return !paused && !moving;
}

// Gives null for an empty box and NaN for a bad one, which it marks as invalid. 1,5 is 1.5.
function numberIn(input) {
  const text = input.value.trim().replace(",", ".").replace("−", "-"), { max } = input;
  const fits = /^[-+]?(\d+\.?\d*|\.\d+)$/.test(text) && (!max || +text >= 0 && +text <= +max);
  input.setCustomValidity(fits || !text ? "" : max ? `A score here is from 0 to ${max}.` : "That is not a number.");
  return fits ? +text : text ? NaN : null;
}

function stepQuestion(step) {
  const to = questions.at((questions.indexOf(question) + step) % questions.length);
  go("next", { to, answer: "" });
}

function editItem(was) {
  const form = $("editor").firstElementChild, { text, points } = form.elements;
  const finish = (changes) => {
    let id = was?.id ?? `${numberIn(points)}:${text.value.trim()}`;
    // Markers who each add the same item to their own files then share it.
    while (!was && view.items.some((item) => item.id === id)) id += "+";
    changeItem(was, { id, text: text.value.trim(), points: numberIn(points), removed: false, ...changes });
    $("editor").close();
  };
  text.value = was?.text ?? "";
  points.value = was?.points ?? 1;
  points.setCustomValidity("");
  points.oninput = () => numberIn(points);
  $("remove").hidden = !was;
  $("remove").onclick = () => finish({ text: was.text, points: was.points, removed: true });
  form.onsubmit = (event) => {
    event.preventDefault();
    finish({});
  };
  // So that the keys, not a button, have the focus afterwards.
  document.activeElement.blur();
  $("editor").showModal();
}

function enlarge(picture) {
  if (!picture) return $("enlarged").close();
  $("enlarged").replaceChildren(element("img", { src: picture.src, alt: picture.alt }));
  if (!$("enlarged").open) $("enlarged").showModal();
}

function enlargeNext() {
  pictureShown = $("enlarged").open ? pictureShown + 1 : 0;
  enlarge($("work").querySelectorAll("img")[pictureShown]);
}

function showPicks() {
  const lines = $("comment").value.split("\n"), words = lines.at(-1).toLowerCase().split(/\s+/);
  const fits = (line) => !lines.includes(line) && words.every((word) => line.toLowerCase().includes(word));
  const found = document.activeElement === $("comment") ? view.comments.filter(fits) : [];
  picked = Math.max(-1, Math.min(picked, found.length - 1));
  $("picks").replaceChildren(...found.map((line, n) =>
    element("li", { textContent: line, role: "option", ariaSelected: n === picked })));
  $("picks").children[picked]?.scrollIntoView({ block: "nearest" });
}

function pick(option) {
  const earlier = $("comment").value.split("\n").slice(0, -1);
  if (option) change({ comment: [...earlier, option.textContent].join("\n") });
  $("comment").blur();
}

const commands = {
  enter: next,
  arrowleft: () => go("back"),
  arrowright: () => go("forward"),
  "[": () => stepQuestion(-1),
  "]": () => stepQuestion(1),
  a: () => editItem(null),
  c: () => $("comment").focus(),
  f: fullMarks,
  s: () => $("score").select(),
  v: enlargeNext,
  z: undo,
  "?": () => $("help").showModal(),
};

// These change no mark. If C or / were dropped, the words that follow would act as keys.
function run(key, ...details) {
  if ("c/?vn".includes(key) || canMark()) commands[key](...details);
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), { target } = event, dialog = document.querySelector("dialog[open]");
  if (key === "escape") target.blur();
  if (key === "escape" && paused && !dialog && !moving) resume();
  if (dialog && !(dialog === $("enlarged") && key === "v")) return;
  if (target.matches("input, textarea, select") || key === "enter" && target.matches(":focus-visible:is(button, a, summary)")) return;
  if ((event.ctrlKey || event.metaKey || event.altKey) && key !== "z" && !event.getModifierState("AltGraph")) return;
  if ($("marking").hidden && !"/?z".includes(key)) return;
  // On some keyboards, the row of digits types other signs.
  const digit = commands[key] ? undefined : /^Digit(\d)/.exec(event.code)?.[1];
  const number = ITEM_KEYS.split("").indexOf(digit ?? key);
  if (number < 0 && !commands[key]) return;
  event.preventDefault();
  if (event.repeat && !key.startsWith("arrow")) return;
  if (number < 0) run(key);
  else if (canMark()) toggle(liveItems()[number]);
});

addEventListener("click", (event) => {
  const { target } = event, file = target.closest("a[download$='.pdf']");
  // After a click, Enter should still mean "next".
  if (event.detail) target.closest("button, summary, a")?.blur();
  if (target.closest("#enlarged, #help")) target.closest("dialog").close();
  else if (target.matches("img")) enlarge(target);
  if (file) {
    event.preventDefault();
    const bytes = Uint8Array.from(atob(file.href.split(",")[1]), (each) => each.charCodeAt(0));
    window.open(URL.createObjectURL(new Blob([bytes], { type: "application/pdf" })));
  }
});

for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = ({ detail }) => run(button.dataset.key, detail > 1);
}
$("resume").onclick = resume;
$("cancel").onclick = () => $("editor").close();
$("question").onchange = ({ target }) => {
  target.blur();
  location.hash = new URLSearchParams({ question: target.value });
};

// On the way to a bad 25 comes a good 2, so a bad score brings back the one from before.
$("score").onfocus = () => (pointsBefore = card.mark.points);
$("score").onbeforeinput = canMark;
$("score").oninput = ({ target }) => {
  const points = numberIn(target);
  change({ points: Number.isNaN(points) ? pointsBefore : points }, { typing: "score" });
};
$("score").onblur = showMark;
$("score").onkeydown = (event) => {
  if (event.key !== "Enter" || !canMark() || !event.target.reportValidity()) return;
  event.target.blur();
  next();
};

$("comment").oninput = ({ target }) => {
  picked = -1;
  change({ comment: target.value }, { typing: "comment" });
  showPicks();
};
$("comment").onfocus = $("comment").onblur = () => {
  picked = -1;
  showPicks();
};
$("comment").onkeydown = (event) => {
  const step = $("picks").children.length && { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    picked = picked < 0 ? 0 : picked + step;
    showPicks();
  } else if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    pick($("picks").children[picked]);
  } else return;
  event.preventDefault();
};
$("picks").onmousedown = (event) => {
  event.preventDefault();
  if (event.target.matches("li")) pick(event.target);
};
