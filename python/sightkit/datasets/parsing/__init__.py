"""What the readers share: text, names, numbers and paths, as people and tools spell them."""
