// The page as Jupyter serves it.
const whenFinished = `Nothing is left to mark. Run “logitlab export ${settings.assignment}” next.`;
const tab = (forTab.logitlabTab ??= crypto.getRandomValues(new Uint32Array(3)).join("-"));
let takesFromFiles = false;

function post(request, details) {
  return fetch(request, {
    method: "POST",
    keepalive: request === "leave",
    headers: { "X-XSRFToken": document.cookie.match(/\b_xsrf=([^;]*)/)?.[1] ?? settings.xsrf },
    body: JSON.stringify({ marker: $("marker").value.trim() || settings.marker, tab, ...details }),
  });
}

// Keeps trying while the server is away. Sending a change twice is harmless.
async function ask(request, details) {
  if (request === "open") details.from_files = takesFromFiles;
  for (let tries = 0; ; tries++) {
    const response = await post(request, details).catch(() => null);
    if (response?.ok) {
      if (tries && !paused) notify("");
      wasAway ||= tries > 0 && !$("marking").hidden;
      return response.json();
    }
    if (response?.status === 409) throw new Error(await response.text());
    if (response?.status === 500) throw new Error("That failed, and wasn’t saved. Jupyter’s log has the cause.");
    notify(response?.status === 403
      ? "Not saved yet: you are logged out. Keep this page open, and open the address that “logitlab mark” printed in another tab."
      : "Not saved yet: the server isn’t answering. Keep this page open, and run “logitlab mark” again.");
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

$("marker").value = lasting.logitlabMarker ?? settings.marker;
$("marker").onchange = ({ target }) => {
  lasting.logitlabMarker = target.value;
  target.blur();
};
$("take").onclick = () => {
  takesFromFiles = true;
  go("next");
};
commands.n = () => {
  $("to-names").ariaPressed = showNames = !showNames;
  showWho();
};
setInterval(() => post("stay").catch(() => {}), 30_000);
addEventListener("pagehide", () => post("leave").catch(() => {}));
