"""One file per paper: its loss as a plain function, then a module that trains with it."""
