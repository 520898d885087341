"""One package for each page, whose `page.render()` draws it."""
