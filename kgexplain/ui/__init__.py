"""The dashboard. A page is a module with `render()` and a line in `navigation.PAGES`.

| Module | Gives a page |
| --- | --- |
| `frame` | its header, errors as messages, fragments, lazy tabs, the read-only flag |
| `cache` | datasets and runs shared by all sessions, and `@derived` for results computed from them |
| `selection` | the dataset, run, user and item in the URL, with their pickers |
| `navigation` | links and jumps to other pages |
| `pickers` | search by name in any vocabulary |
| `widgets` | charts, tables and audit verdicts |
| `text` | `md()`, which every name must pass before Streamlit reads it as Markdown |
"""
