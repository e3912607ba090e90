"""The Images view: every row of the corpus, with what the next build would do with it."""
