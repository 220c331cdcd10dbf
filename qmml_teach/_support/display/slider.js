// The buttons under a slider or a trajectory. Every output carries this script, and the first serves all.
window.qmmlPlayers ??= (() => {
  const playing = new Map();

  function show(player, frame) {
    const range = player.querySelector("input"), figure = player.parentNode;
    range.value = frame;
    frame = Number(range.value);
    const label = JSON.parse(player.dataset.labels)[frame];
    range.setAttribute("aria-valuetext", label);
    player.querySelector("output").textContent = label;
    if (figure.matches(".atoms")) figure.querySelector("qmml-atoms").show(frame);
    else figure.querySelectorAll("img").forEach((img, k) => (img.style.display = k === frame ? "block" : "none"));
    player.dispatchEvent(new CustomEvent("qmml-frame", { bubbles: true, detail: frame }));
  }

  function pause(player) {
    clearInterval(playing.get(player));
    player.querySelector("[name=play]").textContent = "Play";
    return playing.delete(player);
  }

  function play(player) {
    const range = player.querySelector("input");
    const step = () => show(player, (Number(range.value) + 1) % (Number(range.max) + 1));
    player.querySelector("[name=play]").textContent = "Pause";
    playing.set(player, setInterval(() => (player.isConnected ? step() : pause(player)), player.dataset.delay));
    step();
  }

  // JupyterLab would take these keys for itself.
  addEventListener("keydown", (event) => {
    if (event.target.closest?.(".player") && /^(Arrow.*|Home|End|Enter| )$/.test(event.key) && !event.shiftKey) {
      event.stopPropagation();
    }
  }, true);
  document.addEventListener("input", ({ target }) => {
    const player = target.closest(".player");
    if (player) pause(player), show(player, target.value);
  });
  document.addEventListener("click", ({ target }) => {
    if (!target.matches(".player button")) return;
    const player = target.parentNode, wasPlaying = pause(player);
    const frame = Number(player.querySelector("input").value);
    if (target.name !== "play") show(player, frame + (target.name === "next" ? 1 : -1));
    else if (!wasPlaying) play(player);
  });
  return { show };
})();
