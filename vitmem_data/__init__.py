"""From image sources to a deduplicated corpus with leak-free splits."""
