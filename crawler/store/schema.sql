-- One shard's state. A change here needs a new FORMAT in folder.py, and a migration.
-- `slot` is that of the row's registered domain: it says which shard the row belongs to.

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;  -- Values are JSON.

-- When each run began, and those of its settings that were not defaults.
CREATE TABLE runs (started REAL PRIMARY KEY, settings TEXT NOT NULL) WITHOUT ROWID;

-- As `runs`, for each time that `crawl set` changed the settings within a run.
CREATE TABLE adjustments (started REAL PRIMARY KEY, settings TEXT NOT NULL) WITHOUT ROWID;

-- A seed (url = seed), and each URL that it was redirected to. The scope grows from these.
CREATE TABLE roots (
    site TEXT NOT NULL,
    url TEXT NOT NULL,
    seed TEXT NOT NULL,
    host TEXT NOT NULL,
    prefix TEXT NOT NULL,
    confined INTEGER NOT NULL,
    own INTEGER NOT NULL,
    port INTEGER NOT NULL,
    abroad INTEGER NOT NULL,            -- On another registered domain than its seed.
    origin INTEGER NOT NULL,            -- With `key`, finds its row in `urls`.
    key INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    moved INTEGER NOT NULL DEFAULT 0,   -- It redirected in its turn.
    PRIMARY KEY (site, url, seed)
) WITHOUT ROWID;

-- The seeds that `crawl remove` has taken out. Every shard has them all, since a seed may redirect to any.
CREATE TABLE removed (seed TEXT PRIMARY KEY) WITHOUT ROWID;

-- The seeds that have led to at least one page.
CREATE TABLE fruitful (seed TEXT NOT NULL, slot INTEGER NOT NULL, PRIMARY KEY (seed, slot)) WITHOUT ROWID;

CREATE TABLE sites (
    name TEXT PRIMARY KEY,
    slot INTEGER NOT NULL,
    pages INTEGER NOT NULL,
    visits INTEGER NOT NULL,
    hosts INTEGER NOT NULL,
    requisites INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Scope `web`: which other domains link to each one.
CREATE TABLE referrers (
    domain TEXT NOT NULL,
    referrer TEXT NOT NULL,
    slot INTEGER NOT NULL,
    PRIMARY KEY (domain, referrer)
) WITHOUT ROWID;

-- The domains whose redirects loop unless their cookies are sent back. The cookies are never stored.
CREATE TABLE cookie_domains (domain TEXT PRIMARY KEY, slot INTEGER NOT NULL) WITHOUT ROWID;

-- A host's pace, and the site whose hosts it was counted among.
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    slot INTEGER NOT NULL,
    site TEXT,
    ended REAL NOT NULL,
    took REAL NOT NULL,
    stated REAL,
    backoff REAL NOT NULL,
    not_before REAL NOT NULL,
    requests INTEGER NOT NULL,
    allowed INTEGER NOT NULL,
    since_page REAL NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Scheme, host and port: one queue, and one robots.txt.
CREATE TABLE origins (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    slot INTEGER NOT NULL,
    site TEXT NOT NULL,
    state TEXT NOT NULL,                -- The outcome of all its waiting URLs: queued, parked, or a hold.
    detail TEXT,
    due REAL NOT NULL,
    waiting INTEGER NOT NULL DEFAULT 0,
    active INTEGER NOT NULL DEFAULT 0,  -- It is in the frontier's memory.
    probed INTEGER NOT NULL DEFAULT 0,  -- Its sitemaps have been queued.
    robots BLOB,                        -- Digest of the copy in force.
    robots_read REAL NOT NULL DEFAULT 0,
    robots_life REAL NOT NULL DEFAULT 0,
    robots_expires REAL NOT NULL DEFAULT 0,
    robots_delay REAL,
    robots_failure TEXT,
    robots_failures INTEGER NOT NULL DEFAULT 0,
    refusals INTEGER NOT NULL DEFAULT 0,
    failing_since REAL,
    parks INTEGER NOT NULL DEFAULT 0,
    tdmrep BLOB,                        -- Its TDMRep file: empty if it has none, and NULL if that is not known.
    unlimited INTEGER NOT NULL DEFAULT 0,  -- Of those `waiting`, the ones in bands that no page limit holds back.
    lies INTEGER NOT NULL DEFAULT 0,    -- How far its sitemaps' `lastmod` has misled us lately.
    failures INTEGER NOT NULL DEFAULT 0,  -- Since `failing_since`.
    tdmrep_asked REAL NOT NULL DEFAULT 0,  -- The `robots_read` with which that file was last asked for.
    tdmrep_at TEXT                      -- Where that file redirects to, until it has been read there.
);
CREATE INDEX origins_tdmrep_elsewhere ON origins (id) WHERE tdmrep_at IS NOT NULL;
CREATE INDEX origins_of_host ON origins (host);
CREATE INDEX origins_dormant ON origins (due) WHERE state = 'queued' AND waiting > 0 AND NOT active;
CREATE INDEX origins_active ON origins (active) WHERE active;
CREATE INDEX origins_held ON origins (state, due) WHERE state != 'queued';

CREATE TABLE robots (digest BLOB PRIMARY KEY, body BLOB NOT NULL);  -- SHA-1, and the file deflated.

-- Each time that a copy of robots.txt came into force.
CREATE TABLE readings (
    origin TEXT NOT NULL,
    at REAL NOT NULL,
    digest BLOB NOT NULL,
    slot INTEGER NOT NULL,
    PRIMARY KEY (origin, at)
) WITHOUT ROWID;

-- The page that led to some URLs. It is text because that page may live in another shard.
CREATE TABLE sources (id INTEGER PRIMARY KEY, via TEXT, seed TEXT NOT NULL);

-- The seen set and the queues. Rows are appended, and both indexes begin with the origin, so that one
-- page's links land on few disk pages.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL,
    key INTEGER NOT NULL,               -- Fingerprint of the target.
    target TEXT NOT NULL,
    purpose INTEGER NOT NULL,           -- Its code in `policy/purposes.py`.
    depth INTEGER NOT NULL,
    hops INTEGER NOT NULL,
    priority INTEGER NOT NULL,          -- Within its band, lowest first. It may be a fraction.
    source INTEGER NOT NULL,
    lastmod TEXT,
    tries INTEGER NOT NULL DEFAULT 0,
    outcome TEXT,                       -- NULL until its first visit is over.
    detail TEXT,
    request INTEGER,                    -- The latest.
    reread INTEGER,                     -- Its links are to be judged again, from the archive.
    shortfall INTEGER NOT NULL DEFAULT 0,  -- The bits of `model.Shortfall`.
    band INTEGER,                       -- A `model.Band` while it is queued, for a first visit or a revisit.
    found_in INTEGER NOT NULL DEFAULT 1,  -- A `model.Source`.
    template INTEGER,                   -- Its number within the origin, once it has been sorted.
    score REAL,                         -- The best that the operator's function or focus has given it.
    is_linked INTEGER                   -- It is a requisite that a link leads to as well.
);
CREATE INDEX urls_short ON urls (shortfall, origin) WHERE shortfall;
CREATE UNIQUE INDEX urls_seen ON urls (origin, key);
CREATE INDEX urls_queue ON urls (origin, band, priority) WHERE band IS NOT NULL;
CREATE INDEX urls_to_reread ON urls (id) WHERE reread;
CREATE INDEX urls_unfetched ON urls (outcome, origin) WHERE outcome != 'fetched';

-- What each of an origin's URL templates has given. `policy/yields.py` says what the columns mean.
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

-- Hashes of what each site has shown: its pages' longest lines, their whole texts, and their URLs' stems.
CREATE TABLE shown (site INTEGER NOT NULL, hash INTEGER NOT NULL, slot INTEGER NOT NULL, PRIMARY KEY (site, hash))
    WITHOUT ROWID;

-- Links that were out of scope when they were found. A new root has its bucket read again, and no page.
CREATE TABLE outside (id INTEGER PRIMARY KEY, bucket INTEGER NOT NULL, links BLOB NOT NULL);
CREATE INDEX outside_by_bucket ON outside (bucket);
CREATE TABLE recalls (bucket INTEGER PRIMARY KEY, after INTEGER NOT NULL);

-- How many URLs with a query have been fetched, for each path.
CREATE TABLE variants (
    origin INTEGER NOT NULL,
    path INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (origin, path)
) WITHOUT ROWID;

CREATE TABLE archives (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,          -- Relative to the crawl folder.
    length INTEGER NOT NULL DEFAULT 0,  -- As committed. Anything past it is cut off after a crash.
    closed INTEGER NOT NULL DEFAULT 0
);

-- The request log. `offset` and `length` are those of the response record or, where the body is not
-- kept, of the metadata record with its links.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    slot INTEGER NOT NULL,
    url TEXT NOT NULL,
    started REAL NOT NULL,
    ended REAL NOT NULL,
    address TEXT,
    outcome TEXT NOT NULL,
    detail TEXT,
    status INTEGER,
    content_type TEXT,
    received INTEGER NOT NULL,          -- Bytes of body, as they came.
    size INTEGER,                       -- After inflating.
    truncated TEXT,
    digest BLOB,
    etag TEXT,
    last_modified TEXT,
    title TEXT,
    language TEXT,
    canonical TEXT,
    archive INTEGER,
    offset INTEGER,
    length INTEGER,
    reserved TEXT,                      -- Its reservations against mining and training, separated by spaces.
    wait REAL,                          -- What its Retry-After asked for.
    for_robots INTEGER,                 -- It was a hop towards a robots.txt.
    fingerprint BLOB,                   -- Of a revisit: a hash of what the page says.
    sets_cookie INTEGER,
    clock_step REAL,                    -- The sum of the steps that the clock had made between runs.
    for_file INTEGER                    -- It was for a requisite or a subresource, so `file_delay` applied.
);
CREATE INDEX requests_cut ON requests (url) WHERE truncated = 'length' AND outcome = 'fetched';

-- Links for other shards, kept until they are acknowledged. An id is never used twice.
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, shard INTEGER NOT NULL, links TEXT NOT NULL);
CREATE INDEX outbox_by_shard ON outbox (shard);

-- URLs by outcome, kept right by the triggers, so that nothing ever has to count them.
CREATE TABLE tally (outcome TEXT PRIMARY KEY, urls INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;

CREATE TRIGGER url_finished AFTER UPDATE OF outcome ON urls WHEN old.outcome IS NOT new.outcome BEGIN
    UPDATE tally SET urls = urls - 1 WHERE outcome = old.outcome;
    UPDATE tally SET urls = urls + 1 WHERE outcome = new.outcome;
    UPDATE templates SET held_urls = held_urls + iif(new.outcome = 'low_yield', 1, -1)
    WHERE 'low_yield' IN (old.outcome, new.outcome) AND origin = new.origin AND number = new.template;
END;

CREATE TRIGGER origin_changed AFTER UPDATE OF waiting, state ON origins BEGIN
    UPDATE tally SET urls = urls - old.waiting WHERE outcome = old.state;
    UPDATE tally SET urls = urls + new.waiting WHERE outcome = new.state;
END;

-- What visits have shown of a URL. Rows are made by the first recrawl, so a single crawl pays nothing for them.
-- A URL that waits for a revisit keeps its outcome, and its `request` stays the one that holds its content.
CREATE TABLE histories (
    url INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL,
    checked REAL NOT NULL,
    due REAL NOT NULL,
    etag TEXT,
    last_modified TEXT,
    lastmod TEXT,                       -- What its sitemap said when it was checked.
    appeared REAL,                      -- When it last became a page, changed, and ceased to be one.
    changed REAL,
    gone REAL,
    interval REAL NOT NULL DEFAULT 86400,
    quiet REAL NOT NULL DEFAULT 0,
    busy REAL NOT NULL DEFAULT 0,
    changes REAL NOT NULL DEFAULT 0,
    hinted INTEGER,                     -- Its `lastmod` has moved, and that is yet to be judged.
    queued INTEGER NOT NULL DEFAULT 0,  -- Its URL has a band.
    archive INTEGER,                    -- The place of the version that its latest change replaced.
    offset INTEGER,
    length INTEGER
);
CREATE INDEX histories_hinted ON histories (url) WHERE hinted;
CREATE INDEX histories_due ON histories (due) WHERE NOT queued;
CREATE INDEX origins_unlimited ON origins (due) WHERE state = 'queued' AND unlimited > 0 AND NOT active;

CREATE TRIGGER url_moved AFTER UPDATE OF band ON urls WHEN old.band IS NOT new.band BEGIN
    UPDATE origins SET waiting = waiting + (old.band IS NULL) - (new.band IS NULL),
                       unlimited = unlimited + coalesce(new.band % 2, 0) - coalesce(old.band % 2, 0)
    WHERE id = new.origin;
    UPDATE histories SET queued = new.band IS NOT NULL WHERE old.outcome IS NOT NULL AND url = new.id;
END;

-- A URL that is queued afresh starts a new history.
CREATE TRIGGER url_requeued AFTER UPDATE OF outcome ON urls WHEN new.outcome IS NULL BEGIN
    DELETE FROM histories WHERE url = new.id;
END;

CREATE TRIGGER lastmod_moved AFTER UPDATE OF lastmod ON urls BEGIN
    UPDATE histories SET hinted = 1 WHERE url = new.id;
END;

-- Pages that are to be rendered, or have been. A rendering stands only while its `request` is the URL's.
CREATE TABLE renderings (
    url INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL,
    pending INTEGER NOT NULL,
    request INTEGER,
    made REAL NOT NULL DEFAULT 0,       -- When it was made, or its files were last found unchanged.
    serial INTEGER,                     -- The order in which they were made.
    outcome TEXT,                       -- rendered, partial or failed.
    detail TEXT,
    size INTEGER,
    title TEXT,
    language TEXT,
    canonical TEXT,
    reserved TEXT,
    fingerprint BLOB,
    archive INTEGER,                    -- The place of its conversion record, or of one with its links alone.
    offset INTEGER,
    length INTEGER,
    files TEXT,                         -- JSON: each URL that it asked for, and the version that it got.
    held BLOB                           -- The page's record, while it waits, if the archive is not to have it.
);
CREATE INDEX renderings_pending ON renderings (url) WHERE pending;
CREATE INDEX renderings_in_order ON renderings (serial);
CREATE INDEX renderings_incomplete ON renderings (outcome) WHERE outcome != 'rendered';

-- The browser's copy of each file that the archive is not to have.
CREATE TABLE held_files (url INTEGER PRIMARY KEY, origin INTEGER NOT NULL, record BLOB NOT NULL);
