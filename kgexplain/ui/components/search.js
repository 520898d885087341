// A search box that shows `data.chosen`, asks the server for matches, and reports a choice.
// Streamlit calls this again with each answer. Names reach the page only as `textContent` and `value`.
export default function ({ parentElement, data, setStateValue, setTriggerValue }) {
  const root = parentElement.querySelector(".kg-search");
  const [label, chips, input, list] = ["label", ".kg-field > span", "input", ".kg-matches"].map(part => root.querySelector(part));
  const box = (root.box ??= { id: `kg-${Math.random().toString(36).slice(2)}`, open: false, typed: "", active: 0 });
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const many = data.mode === "many", answered = () => box.typed === data.typed;

  function search(typed) {
    Object.assign(box, { open: true, typed, active: 0 });
    clearTimeout(box.timer);
    box.timer = setTimeout(() => setStateValue("typed", typed), 100);
    draw();
  }

  function close() {
    clearTimeout(box.timer);
    Object.assign(box, { open: false, chooseOnAnswer: false });
    draw();
  }

  function choose(id, add = true) {
    close();
    if (!many && add) input.select();
    setTriggerValue("choice", { id, add });
  }

  function open() {
    if (box.open) return;
    input.select();
    if (data.typed) return search(""); // the matches at hand are those of an earlier search
    Object.assign(box, { open: true, typed: "", active: 0 });
    draw();
  }

  function chip({ id, name }) {
    const remove = element("button", { textContent: "×", ariaLabel: `Remove ${name}`, onclick: () => choose(id, false) });
    const shown = element("span", { className: many ? "kg-chip" : "" });
    shown.append(...(many ? [element("bdi", { textContent: name })] : []), remove);
    return shown;
  }

  function option({ id, name }, place) {
    return element("div", {
      id: `${box.id}-${place}`, role: "option", textContent: name, ariaSelected: place === box.active, onclick: () => choose(id),
    });
  }

  function draw() {
    const shown = many ? "" : data.chosen[0]?.name ?? "";
    if (!box.open && input.value !== shown) input.value = shown;
    list.hidden = !box.open;
    input.ariaExpanded = box.open;
    input.setAttribute("aria-activedescendant", box.open ? `${box.id}-${box.active}` : "");
    const note = answered() ? data.note : "Searching…";
    list.replaceChildren(...(box.open && answered() ? data.matches.map(option) : []), ...(note ? [element("small", { textContent: note })] : []));
    list.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  Object.assign(label, { textContent: data.label, htmlFor: box.id });
  Object.assign(input, { id: box.id, placeholder: "Type a name or an id", onclick: open, onblur: close, oninput: () => search(input.value) });
  list.id = `${box.id}-list`;
  input.setAttribute("aria-controls", list.id);
  root.dataset.mode = data.mode;
  list.onmousedown = event => event.preventDefault(); // or the box would close before the click
  input.onkeydown = event => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    else if (step && !box.open) open();
    else if (step) {
      box.active = Math.max(0, Math.min(box.active + step, data.matches.length - 1));
      draw();
    } else if (event.key === "Enter" && box.open) {
      if (!answered()) box.chooseOnAnswer = true;
      else if (data.matches.length) choose(data.matches[box.active].id);
    } else return;
    event.preventDefault();
  };
  chips.replaceChildren(...(data.mode === "one" ? [] : data.chosen.map(chip)));
  draw();
  if (box.chooseOnAnswer && answered()) {
    box.chooseOnAnswer = false;
    if (data.matches.length) choose(data.matches[0].id);
  }
}
