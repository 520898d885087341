"""The dashboard. A page is a module with `render()` and a line in `navigation.PAGES`.

| Module | Gives a page |
| --- | --- |
| `frame` | its header, errors as messages, fragments |
| `cache` | datasets and runs shared by all sessions, and `@derived` for results computed from them |
| `url` | the address, which holds all that is on screen |
| `controls` | tabs and widgets that show a key of the address |
| `selection` | the dataset, run, user and item, with their pickers |
| `navigation` | links and jumps to other pages |
| `pickers` | a search box for any vocabulary |
| `widgets` | charts, tables and audit verdicts |
| `text` | `md()`, which every name must pass before Streamlit reads it as Markdown |
"""
