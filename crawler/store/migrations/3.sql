-- From format 2.
ALTER TABLE origins ADD failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE origins ADD tdmrep_asked REAL NOT NULL DEFAULT 0;
ALTER TABLE origins ADD tdmrep_at TEXT;
CREATE INDEX origins_tdmrep_elsewhere ON origins (id) WHERE tdmrep_at IS NOT NULL;
ALTER TABLE requests ADD sets_cookie INTEGER;
ALTER TABLE requests ADD clock_step REAL;
ALTER TABLE urls ADD shortfall INTEGER NOT NULL DEFAULT 0;
CREATE INDEX urls_short ON urls (shortfall, origin) WHERE shortfall;
UPDATE urls SET shortfall = iif(outcome = 'sitemap', 8, 4)
WHERE outcome IN ('fetched', 'noindex', 'sitemap') AND detail IS NOT NULL;
CREATE TABLE cookie_domains (domain TEXT PRIMARY KEY, slot INTEGER NOT NULL) WITHOUT ROWID;
-- Fingerprints are made in another way now. Each is made again from the archive when it is needed.
UPDATE requests SET gist = NULL WHERE gist IS NOT NULL;
UPDATE renderings SET gist = NULL;
-- A request that was in flight while the machine slept was taken for a slow answer.
UPDATE hosts SET took = 0 WHERE took > 3600;
