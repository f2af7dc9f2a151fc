"use strict";

const PAGE = 8;

function filterDialogues(section) {
  const form = section.querySelector(".filters");
  const sample = section.querySelector(".sample");
  const more = section.querySelector(".more");
  const dialogues = [...section.querySelectorAll(".dialogue")];
  const texts = new Map([...sample.querySelectorAll(".turn")].map((turn) => [turn, textOf(turn)]));
  let room = PAGE;

  // Shows the dialogues that have a fitting turn, whole: a turn cannot be judged without its history.
  function update() {
    const wanted = [...new FormData(form)].filter(([, value]) => value.trim());
    const has = (turn, key, value) =>
      key === "words" ? texts.get(turn).includes(plain(value)) : turn.dataset[key] === value;
    const fits = (turn) => wanted.every(([key, value]) => has(turn, key, value));
    const found = [];
    let turnsFound = 0;
    for (const dialogue of dialogues) {
      const turns = [...dialogue.querySelectorAll(".turn")];
      for (const turn of turns) turn.classList.toggle("found", wanted.length > 0 && fits(turn));
      const fitting = turns.filter(fits).length;
      turnsFound += fitting;
      if (fitting) found.push(dialogue);
      dialogue.hidden = !fitting || found.length > room;
    }
    more.hidden = found.length <= room;
    form.querySelector("output").value = turnsFound
      ? `${many(turnsFound, "turn")} in ${many(found.length, "dialogue")}`
      : "No turn in the sample fits";
    remember();
    return found;
  }

  // A browser would restore the form's values unannounced, and forget how long the list was.
  function remember() {
    history.replaceState({ choices: Object.fromEntries(new FormData(form)), room }, "");
  }

  function restore() {
    for (const field of form.querySelectorAll("input, select")) {
      field.value = history.state?.choices[field.name] ?? "";
    }
    room = history.state?.room ?? PAGE;
    update();
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    room = PAGE;
    update();
    sample.scrollIntoView();
    sample.querySelector(".found")?.scrollIntoView({ block: "nearest" });
  });
  more.addEventListener("click", () => {
    room += PAGE;
    update()[room - PAGE].querySelector("h3").focus();
  });
  sample.addEventListener("focusin", (event) => event.target.scrollIntoView({ block: "nearest" }));
  new ResizeObserver(() => sample.style.setProperty("--bar", `${form.offsetHeight}px`)).observe(form);
  addEventListener("pageshow", restore);
  addEventListener("hashchange", () => (history.state ? restore() : remember()));
  restore();
}

// What a search finds a turn by: its text before and after the edits, its cause and its dialogue.
function textOf(turn) {
  const without = (text, tag) =>
    [...text.childNodes].map((node) => (node.localName === tag ? "" : node.textContent)).join("");
  const versions = [...turn.querySelectorAll(".text")].flatMap((text) => [
    without(text, "del"),
    without(text, "ins"),
  ]);
  const labels = [turn.querySelector(".why"), turn.parentElement.querySelector("h3")];
  return [...versions, ...labels.map((label) => label?.textContent ?? "")].map(plain).join("\n");
}

// An addition is shown with its leading space outside it, so a space before a mark is ignored.
function plain(text) {
  return text.toLowerCase().replace(/\s+/g, " ").replace(/ (?=\p{P})/gu, "").trim();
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
  // A finger that starts a swipe is also over something, and must not put the light out.
  section.addEventListener("pointerover", (event) => event.pointerType === "touch" || light(event));
  section.addEventListener("click", light);
  section.addEventListener("focusin", light);
}

function hintAtHiddenColumns(scroller) {
  const hint = scroller.previousElementSibling;
  const observer = new ResizeObserver(() => {
    const fits = scroller.scrollWidth <= scroller.clientWidth;
    // Later, since the hint may itself resize the table's card.
    requestAnimationFrame(() => (hint.hidden = fits));
  });
  observer.observe(scroller);
  observer.observe(scroller.firstElementChild);
}

const section = document.getElementById("dialogues");
if (section) {
  filterDialogues(section);
  lightSources(section);
}
document.querySelectorAll(".scroll").forEach(hintAtHiddenColumns);
