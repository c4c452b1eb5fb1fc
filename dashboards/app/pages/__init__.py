"""One module for each tab, with a function `page(session, view)`."""
