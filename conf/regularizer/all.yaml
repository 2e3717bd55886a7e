# The three terms of G-FAME++.
defaults:
  - embedding
  - layer
  - expert
