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
CREATE INDEX requests_cut ON requests (url) WHERE truncated = 'length' AND outcome = 'fetched';
ALTER TABLE origins ADD revisits INTEGER NOT NULL DEFAULT 0;
ALTER TABLE origins ADD lies INTEGER NOT NULL DEFAULT 0;
ALTER TABLE requests ADD gist BLOB;

CREATE TABLE histories (
    url INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL,
    checked REAL NOT NULL,
    due REAL NOT NULL,
    etag TEXT,
    last_modified TEXT,
    lastmod TEXT,
    appeared REAL,
    changed REAL,
    gone REAL,
    interval REAL NOT NULL DEFAULT 86400,
    quiet REAL NOT NULL DEFAULT 0,
    busy REAL NOT NULL DEFAULT 0,
    changes REAL NOT NULL DEFAULT 0,
    place REAL,
    tries INTEGER NOT NULL DEFAULT 0,
    hinted INTEGER
);
CREATE INDEX histories_due ON histories (due) WHERE place IS NULL;
CREATE INDEX histories_queue ON histories (origin, place) WHERE place IS NOT NULL;
CREATE INDEX histories_hinted ON histories (url) WHERE hinted;
CREATE INDEX origins_to_revisit ON origins (due) WHERE state = 'queued' AND revisits > 0 AND NOT active;

CREATE TRIGGER revisit_queued AFTER UPDATE OF place ON histories
WHEN (old.place IS NULL) != (new.place IS NULL) BEGIN
    UPDATE origins SET waiting = waiting + iif(new.place IS NULL, -1, 1),
                       revisits = revisits + iif(new.place IS NULL, -1, 1) WHERE id = new.origin;
END;

CREATE TRIGGER url_requeued AFTER UPDATE OF outcome ON urls WHEN new.outcome IS NULL BEGIN
    UPDATE histories SET place = NULL WHERE url = new.id;
    DELETE FROM histories WHERE url = new.id;
END;

CREATE TRIGGER lastmod_moved AFTER UPDATE OF lastmod ON urls BEGIN
    UPDATE histories SET hinted = 1 WHERE url = new.id;
END;
CREATE TABLE renderings (
    url INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL,
    pending INTEGER NOT NULL,
    request INTEGER,
    made REAL NOT NULL DEFAULT 0,
    serial INTEGER,
    outcome TEXT,
    detail TEXT,
    size INTEGER,
    title TEXT,
    language TEXT,
    canonical TEXT,
    reserved TEXT,
    gist BLOB,
    archive INTEGER,
    offset INTEGER,
    length INTEGER,
    files TEXT,
    held BLOB
);
CREATE INDEX renderings_pending ON renderings (url) WHERE pending;
CREATE INDEX renderings_in_order ON renderings (serial);
CREATE INDEX renderings_incomplete ON renderings (outcome) WHERE outcome != 'rendered';
CREATE INDEX urls_resources ON urls (origin) WHERE kind = -1 AND outcome IS NULL;
CREATE TABLE held_files (url INTEGER PRIMARY KEY, origin INTEGER NOT NULL, record BLOB NOT NULL);
