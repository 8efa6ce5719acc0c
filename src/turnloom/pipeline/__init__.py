"""Jobs that take several stages, in the order that users run them."""
