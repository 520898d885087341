"""Files that several tests need, and a place to download them from."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd


def write_shop(folder):
    """orders.csv and products.xlsx, as a shop would export them. Each customer prefers one brand."""
    rng, brands = np.random.default_rng(0), ["Acme", "Birch & Co", "Cloudleaf", "Dovetail", "Ember"]
    products = pd.DataFrame(
        {
            "SKU": f"{n:04}",
            "Product name": f"{brands[n % 5]} {kind.lower()} no. {n}",
            "Brand": brands[n % 5],
            "Category": kind,
            "Price": round(float(rng.uniform(3, 40)), 2),
            "Image": f"https://shop.test/{n}.png",
        }
        for n, kind in enumerate(rng.choice(["Tea", "Coffee", "Mug", "Kettle"], 80))
    )
    rows = []
    for customer in range(120):
        liking = np.where(np.arange(80) % 5 == customer % 5, 12.0, 1.0)
        for item in rng.choice(80, 10, replace=False, p=liking / liking.sum()):
            rows.append((f"C{customer:03}", f"{item:04}", f"2026-03-{rng.integers(1, 29):02}"))
    pd.DataFrame(rows, columns=["Customer ID", "SKU", "Order Date"]).to_csv(
        folder / "orders.csv", index=False
    )
    products.to_excel(folder / "products.xlsx", index=False)
    return folder / "orders.csv", folder / "products.xlsx"


@contextmanager
def serving(folder):
    """The address, on loopback, of a server of this folder's files."""
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
