"""Getting the data out. Each table is a function of a view that yields rows; `files.export` writes one."""
