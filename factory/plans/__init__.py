"""Plans as people write them and as the CEO proposes them."""
