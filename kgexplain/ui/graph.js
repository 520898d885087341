// The Streamlit side of a path graph. preload.py has the browser fetch vis-network, once for all graphs.
export default function ({ parentElement, data }) {
  const root = parentElement.querySelector(".kg-root");
  root.dataset.drawing = "";
  const turn = (root.turn = {});
  (window.kgLibrary ??= Promise.withResolvers()).promise.then(() => {
    if (root.turn !== turn) return;
    root.dispose?.();
    root.dispose = showNetwork(root, data);
  }, () => {
    root.textContent = "The graph could not be loaded. The table lists the same paths.";
    delete root.dataset.drawing;
  });
  return () => { root.turn = null; root.dispose?.(); root.dispose = null; };
}
