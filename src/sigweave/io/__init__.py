"""Reading and writing text tables: compression, delimiters, headers and missing values."""
