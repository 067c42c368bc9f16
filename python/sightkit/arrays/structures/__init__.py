"""Parts joined by springs, placed on any score maps. See docs/structures.md."""
