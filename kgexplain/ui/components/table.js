// Shows the HTML that tables.py made and escaped, and reports a click on a heading, a page or a row.
export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".kg-whole"), buttons = () => [...root.querySelectorAll("th button, nav button")];
  if (root.shown !== data) {
    const focused = buttons().indexOf(document.activeElement);
    root.innerHTML = root.shown = data;
    buttons()[focused]?.focus();
  }
  root.onclick = ({ target }) => {
    const isSelecting = !getSelection().isCollapsed && root.contains(getSelection().anchorNode);
    const button = target.closest("button") ?? (isSelecting ? null : target.closest("tr")?.querySelector("[data-event=open]"));
    if (button) setTriggerValue(button.dataset.event, JSON.parse(button.dataset.value));
  };
}
