CREATE TABLE wend_schema (version integer NOT NULL);
INSERT INTO wend_schema VALUES (0);

-- All durable data. The fill factor lets most updates stay within the row's page.
CREATE TABLE wend_rows (
    key bytea PRIMARY KEY,
    value bytea NOT NULL
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.02);
-- Compression would cost the database more than it saves.
ALTER TABLE wend_rows ALTER value SET STORAGE EXTERNAL;

-- A host's row is its lease. Addresses below 256 are those of shards.
CREATE SEQUENCE wend_addresses AS integer MINVALUE 256 CYCLE;
CREATE TABLE wend_hosts (
    address integer PRIMARY KEY,
    writer smallint NOT NULL UNIQUE,
    working boolean NOT NULL DEFAULT false,
    joined timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires timestamptz NOT NULL,
    backends integer[] NOT NULL
);

CREATE TABLE wend_shards (
    shard smallint PRIMARY KEY,
    host integer REFERENCES wend_hosts ON DELETE SET NULL
);
INSERT INTO wend_shards SELECT generate_series(0, 255);

-- Each row has either the `key` of a published row or a `message`. A crash that empties this table also ends every
-- lease, and the next owner of a shard reads all of the shard's rows.
CREATE UNLOGGED TABLE wend_mail (
    number bigint GENERATED ALWAYS AS IDENTITY,
    address integer NOT NULL,
    sent timestamptz NOT NULL DEFAULT now(),
    key bytea,
    message bytea
);
ALTER TABLE wend_mail ALTER message SET STORAGE EXTERNAL;
CREATE INDEX ON wend_mail (address);
