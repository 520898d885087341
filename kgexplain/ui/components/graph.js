// The Streamlit side of a path graph. The browser fetches vis-network once, and keeps it for later graphs.
export default function ({ parentElement, data }) {
  const root = parentElement.querySelector(".kg-root");
  root.dataset.drawing = "";
  window.kgLibrary ??= new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src: data.library, onload, onerror })));
  const turn = (root.turn = {});
  window.kgLibrary.then(() => {
    if (root.turn !== turn) return;
    root.dispose?.();
    root.dispose = showNetwork(root, data.drawing);
  }, () => {
    window.kgLibrary = undefined;
    root.textContent = "The graph could not be loaded. The table lists the same paths.";
    delete root.dataset.drawing;
  });
  return () => { root.turn = null; root.dispose?.(); root.dispose = null; };
}
