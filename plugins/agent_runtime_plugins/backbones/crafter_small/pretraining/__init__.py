"""The recipe behind the bundled weights: learn to read the screen, record scripted play, clone it."""
