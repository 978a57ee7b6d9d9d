"""Speed and memory at full size. `make bench` runs them; docs/performance.md has the figures."""
