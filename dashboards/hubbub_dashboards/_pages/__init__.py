"""The web pages: a handler gathers answers, and a template words them."""
