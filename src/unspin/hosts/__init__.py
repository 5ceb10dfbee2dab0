"""One folder for each agent host, and the table that lists them."""
