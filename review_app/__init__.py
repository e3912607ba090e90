"""The browser app in which people judge doubtful pairs."""
