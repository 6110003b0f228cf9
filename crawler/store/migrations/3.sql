-- From format 2.
DROP TRIGGER url_settled;
DROP TRIGGER revisit_queued;
DROP TRIGGER url_requeued;
DROP INDEX urls_queue;
DROP INDEX urls_resources;
DROP INDEX histories_due;
DROP INDEX histories_queue;
DROP INDEX origins_to_revisit;

ALTER TABLE origins RENAME revisits TO unlimited;
ALTER TABLE origins ADD failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE origins ADD tdmrep_asked REAL NOT NULL DEFAULT 0;
ALTER TABLE origins ADD tdmrep_at TEXT;
CREATE INDEX origins_tdmrep_elsewhere ON origins (id) WHERE tdmrep_at IS NOT NULL;
ALTER TABLE requests RENAME gist TO fingerprint;
ALTER TABLE requests ADD sets_cookie INTEGER;
ALTER TABLE requests ADD clock_step REAL;
ALTER TABLE requests ADD for_file INTEGER;
ALTER TABLE hosts ADD since_page REAL NOT NULL DEFAULT 0;
ALTER TABLE renderings RENAME gist TO fingerprint;
ALTER TABLE urls RENAME kind TO purpose;
ALTER TABLE urls RENAME rank TO priority;
ALTER TABLE urls ADD shortfall INTEGER NOT NULL DEFAULT 0;
ALTER TABLE urls ADD band INTEGER;
ALTER TABLE urls ADD found_in INTEGER NOT NULL DEFAULT 1;
ALTER TABLE urls ADD template INTEGER;
ALTER TABLE urls ADD score REAL;
ALTER TABLE urls ADD is_linked INTEGER;
ALTER TABLE sites ADD requisites INTEGER NOT NULL DEFAULT 0;
UPDATE urls SET found_in = 2 WHERE lastmod IS NOT NULL;
ALTER TABLE histories ADD queued INTEGER NOT NULL DEFAULT 0;
ALTER TABLE histories ADD archive INTEGER;
ALTER TABLE histories ADD offset INTEGER;
ALTER TABLE histories ADD length INTEGER;
CREATE TABLE cookie_domains (domain TEXT PRIMARY KEY, slot INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE outside (id INTEGER PRIMARY KEY, bucket INTEGER NOT NULL, links BLOB NOT NULL);
CREATE INDEX outside_by_bucket ON outside (bucket);
CREATE TABLE recalls (bucket INTEGER PRIMARY KEY, after INTEGER NOT NULL);

CREATE TABLE templates (
    origin INTEGER NOT NULL,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    kind INTEGER NOT NULL,
    fetches REAL NOT NULL,
    total REAL NOT NULL,
    credit REAL NOT NULL,
    goods INTEGER NOT NULL,
    barren REAL NOT NULL,
    noindex REAL NOT NULL,
    views INTEGER NOT NULL,
    held TEXT,
    proof INTEGER,
    held_urls INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (origin, number)
) WITHOUT ROWID;
CREATE INDEX templates_holding ON templates (held_urls) WHERE held_urls;
CREATE INDEX urls_held ON urls (origin, template, key & 0xffffffff) WHERE outcome = 'low_yield';
CREATE INDEX urls_sorted ON urls (origin, template, key & 0xffffffff) WHERE band = 62;
CREATE INDEX urls_from_repeats ON urls (origin) WHERE found_in = 0;

CREATE TABLE shown (site INTEGER NOT NULL, hash INTEGER NOT NULL, slot INTEGER NOT NULL, PRIMARY KEY (site, hash))
    WITHOUT ROWID;

-- Three purposes that were told by other signs.
UPDATE urls SET purpose = -3 WHERE purpose = -1 AND target = '/.well-known/tdmrep.json';
UPDATE urls SET purpose = 4 WHERE purpose = 1 AND hops >= 5;
UPDATE urls SET purpose = 5 WHERE purpose = 1 AND hops = 0 AND target = '/sitemap.xml'
    AND (SELECT via FROM sources WHERE id = source) NOT LIKE '%/robots.txt';

-- First visits were ordered by ranges of one number, and revisits in a queue of their own.
UPDATE urls SET band = CASE
    WHEN purpose IN (-1, -3) THEN 11
    WHEN priority <= 0 THEN 20
    WHEN priority < 1 THEN iif(purpose IN (1, 4, 5), 40, 50)
    WHEN priority >= 1 << 40 THEN 90
    ELSE 60 END
WHERE outcome IS NULL;
UPDATE urls SET priority = priority - (1 << 40) + 1 WHERE priority >= 1 << 40;
UPDATE urls SET
    band = CASE WHEN place = -4 THEN 11 WHEN place < -2 THEN 31 WHEN place < -1 THEN 81 ELSE 71 END,
    priority = CASE WHEN place < -2 THEN checked / 1e10 WHEN place < -1 THEN checked ELSE max(place, 1) END,
    tries = histories.tries + (outcome NOT IN ('fetched', 'noindex', 'redirected', 'sitemap', 'resource'))
FROM histories WHERE url = urls.id AND place IS NOT NULL;
UPDATE histories SET queued = 1 WHERE place IS NOT NULL;
ALTER TABLE histories DROP place;
ALTER TABLE histories DROP tries;
CREATE INDEX urls_queue ON urls (origin, band, priority) WHERE band IS NOT NULL;
UPDATE origins SET unlimited = (
    SELECT count(*) FROM urls WHERE origin = origins.id AND band IN (11, 31, 71, 81)
) WHERE waiting > 0;

UPDATE urls SET shortfall = iif(outcome = 'sitemap', 8, 4)
WHERE outcome IN ('fetched', 'noindex', 'sitemap') AND detail IS NOT NULL;
CREATE INDEX urls_short ON urls (shortfall, origin) WHERE shortfall;
-- Content fingerprints are made in another way now. Each is made again from the archive when it is needed.
UPDATE requests SET fingerprint = NULL WHERE fingerprint IS NOT NULL;
UPDATE renderings SET fingerprint = NULL;
-- NULL stood for an origin with no TDMRep file, too. Now it only says that we do not know.
UPDATE origins SET tdmrep = x''
WHERE tdmrep IS NULL AND id IN (SELECT origin FROM urls WHERE outcome != 'fetched' AND outcome = 'no_tdmrep');
-- A request that was in flight while the machine slept was taken for a slow answer.
UPDATE hosts SET took = 0 WHERE took > 3600;

-- Links out of scope were not kept, so the first widening of the scope has to read the archive.
INSERT INTO meta VALUES ('outside_is_incomplete', 'true');
INSERT INTO meta SELECT 'has_subresources', 'true' FROM urls WHERE purpose = -1 LIMIT 1;
UPDATE meta SET key = 'canaries' WHERE key = 'witnesses';
DELETE FROM meta WHERE key IN ('pulse', 'lives');

-- Each batch of links for another shard was [urls, via, seed, depth, kind, hops, lastmods, early].
UPDATE outbox SET links = (
    SELECT json_group_array(json_array(
        (SELECT group_concat(value, char(10)) FROM json_each(batch.value, '$[0]')),
        iif(json_extract(batch.value, '$[4]') = 1 AND json_extract(batch.value, '$[5]') >= 5,
            4, json_extract(batch.value, '$[4]')),
        json_extract(batch.value, '$[1]'),
        json_extract(batch.value, '$[2]'),
        json_extract(batch.value, '$[3]'),
        json_extract(batch.value, '$[5]'),
        coalesce((SELECT group_concat(coalesce(value, ''), char(10)) FROM json_each(batch.value, '$[6]')), ''),
        iif(json_extract(batch.value, '$[7]'), iif(json_extract(batch.value, '$[4]') = 1, 40, 50), NULL),
        1
    )) FROM json_each(outbox.links) AS batch
);

CREATE TRIGGER url_finished AFTER UPDATE OF outcome ON urls WHEN old.outcome IS NOT new.outcome BEGIN
    UPDATE tally SET urls = urls - 1 WHERE outcome = old.outcome;
    UPDATE tally SET urls = urls + 1 WHERE outcome = new.outcome;
    UPDATE templates SET held_urls = held_urls + iif(new.outcome = 'low_yield', 1, -1)
    WHERE 'low_yield' IN (old.outcome, new.outcome) AND origin = new.origin AND number = new.template;
END;
CREATE INDEX histories_due ON histories (due) WHERE NOT queued;
CREATE INDEX origins_unlimited ON origins (due) WHERE state = 'queued' AND unlimited > 0 AND NOT active;

CREATE TRIGGER url_moved AFTER UPDATE OF band ON urls WHEN old.band IS NOT new.band BEGIN
    UPDATE origins SET waiting = waiting + (old.band IS NULL) - (new.band IS NULL),
                       unlimited = unlimited + coalesce(new.band % 2, 0) - coalesce(old.band % 2, 0)
    WHERE id = new.origin;
    UPDATE histories SET queued = new.band IS NOT NULL WHERE old.outcome IS NOT NULL AND url = new.id;
END;

CREATE TRIGGER url_requeued AFTER UPDATE OF outcome ON urls WHEN new.outcome IS NULL BEGIN
    DELETE FROM histories WHERE url = new.id;
END;

CREATE TABLE removed (seed TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE adjustments (started REAL PRIMARY KEY, settings TEXT NOT NULL) WITHOUT ROWID;
