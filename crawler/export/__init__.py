"""Getting the data out. `registry` lists the exports, and `files.export` writes one."""
