"""Speed and memory at full size. `make bench` runs them; README.md here has the figures."""
