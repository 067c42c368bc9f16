"""One self-contained HTML page of scores and pictures, for `--report`. See docs/plot.md."""
