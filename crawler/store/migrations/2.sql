-- From format 1. The settings of its runs were not kept, nor any robots.txt but the one in force.
CREATE TABLE runs (started REAL PRIMARY KEY, settings TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE readings (
    origin TEXT NOT NULL,
    at REAL NOT NULL,
    digest BLOB NOT NULL,
    slot INTEGER NOT NULL,
    PRIMARY KEY (origin, at)
) WITHOUT ROWID;
INSERT INTO readings SELECT url, robots_read, robots, slot FROM origins WHERE robots IS NOT NULL;
ALTER TABLE requests ADD reserved TEXT;
ALTER TABLE requests ADD wait REAL;
ALTER TABLE requests ADD for_robots INTEGER;
ALTER TABLE origins ADD tdmrep BLOB;
