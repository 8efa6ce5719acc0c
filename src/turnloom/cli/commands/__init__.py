"""One module for each group of commands. Each has an `app`, whose commands join the top level."""
