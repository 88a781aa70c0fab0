"""Whether later rows, and their labels, are what a version leads one to expect."""
