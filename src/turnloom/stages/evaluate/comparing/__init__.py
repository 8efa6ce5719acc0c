"""Several runs side by side, as a paper prints them."""
