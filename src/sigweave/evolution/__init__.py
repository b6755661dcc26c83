"""When each process acted: clones and gains from reads, and signatures by their timing."""
