"use strict";

const PAGE = 8;

function filterDialogues(section) {
  const form = section.querySelector(".filters");
  const more = section.querySelector(".more");
  const dialogues = [...section.querySelectorAll(".dialogue")];
  let room = PAGE;

  function update() {
    const wanted = [...new FormData(form)].filter(([, value]) => value);
    const fits = (turn) => wanted.every(([key, value]) => turn.dataset[key] === value);
    let turnsFound = 0;
    let dialoguesFound = 0;
    for (const dialogue of dialogues) {
      const turns = [...dialogue.querySelectorAll(".turn")];
      // The other turns stay, faded: a rewrite cannot be judged without its history.
      for (const turn of turns) turn.classList.toggle("faded", !fits(turn));
      const found = turns.filter(fits).length;
      turnsFound += found;
      dialoguesFound += found > 0;
      dialogue.hidden = !found || dialoguesFound > room;
    }
    more.hidden = dialoguesFound <= room;
    form.querySelector("output").value = turnsFound
      ? `${many(turnsFound, "turn")} in ${many(dialoguesFound, "dialogue")}`
      : "No turn in the sample fits";
  }

  form.addEventListener("change", () => {
    room = PAGE;
    update();
  });
  more.addEventListener("click", () => {
    room += PAGE;
    update();
  });
  update();
}

function many(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

function lightSources(section) {
  function light(event) {
    for (const mark of section.querySelectorAll("mark.lit")) mark.classList.remove("lit");
    const addition = event.target.closest("ins[data-edit]");
    if (!addition) return;
    const sources = `mark[data-source~="${addition.dataset.edit}"]`;
    for (const mark of addition.closest(".dialogue").querySelectorAll(sources)) {
      mark.classList.add("lit");
    }
  }
  section.addEventListener("pointerover", light);
  section.addEventListener("focusin", light);
}

const section = document.getElementById("dialogues");
if (section) {
  filterDialogues(section);
  lightSources(section);
}
