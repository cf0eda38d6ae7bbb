-- Hosts on schema 1 cannot continue, and their connections lack the lock by which a peer identifies them. A paused
-- one would retain its advisory locks indefinitely, so they are disconnected here.
SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND classid = 'wend_hosts'::regclass AND objsubid = 2
    AND database = datid AND datname = current_database() AND pg_has_role(usesysid, 'USAGE');

-- A published table without a replica identity rejects UPDATE and DELETE. The other tables have primary keys.
ALTER TABLE wend_schema REPLICA IDENTITY FULL;
ALTER TABLE wend_mail REPLICA IDENTITY FULL;

-- One row for each requested lock. A request is granted when no earlier row of another host that has a lease
-- conflicts with it. A crash that empties this table also ends every session.
CREATE UNLOGGED TABLE wend_locks (
    id bigint,
    host integer,
    ticket bigint,
    is_exclusive boolean NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (id, host, ticket)
);

-- Releases and requests locks for `caller`, and returns the tickets of its requests that are blocked. The arrays have
-- one element for each lock. Repeating a request keeps its position.
CREATE FUNCTION wend_update_locks(
    caller integer, ids bigint[], tickets bigint[], exclusive_flags boolean[], release_flags boolean[]
) RETURNS SETOF bigint LANGUAGE plpgsql SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    -- Conflicting calls are serialized, in key order so that they cannot deadlock. Each statement below takes a new
    -- snapshot, so it sees every conflicting row, and a release cannot miss a waiter.
    PERFORM CASE WHEN is_exclusive THEN pg_advisory_xact_lock('wend_locks'::regclass::oid::integer, key)
        ELSE pg_advisory_xact_lock_shared('wend_locks'::regclass::oid::integer, key) END
    FROM (
        SELECT hashint8(id) AS key, bool_or(is_exclusive) AS is_exclusive
        FROM unnest(ids, exclusive_flags) input (id, is_exclusive) GROUP BY 1 ORDER BY 1) keys;

    IF true = ANY(release_flags) THEN
        DELETE FROM wend_locks own USING unnest(ids, tickets, release_flags) input (id, ticket, is_release)
        WHERE is_release AND own.id = input.id AND own.host = caller AND own.ticket = input.ticket;

        PERFORM pg_notify('wend_locks', other.host::text)
        FROM unnest(ids, exclusive_flags, release_flags) input (id, is_exclusive, is_release)
        JOIN wend_locks other USING (id)
        WHERE is_release AND other.host <> caller AND (input.is_exclusive OR other.is_exclusive);
    END IF;

    IF false = ANY(release_flags) THEN
        INSERT INTO wend_locks (id, host, ticket, is_exclusive)
        SELECT id, caller, ticket, is_exclusive
        FROM unnest(ids, tickets, exclusive_flags, release_flags) input (id, ticket, is_exclusive, is_release)
        WHERE NOT is_release ON CONFLICT DO NOTHING;

        RETURN QUERY SELECT input.ticket
        FROM unnest(ids, tickets, release_flags) input (id, ticket, is_release)
        JOIN wend_locks other ON other.id = input.id AND other.host <> caller
        JOIN wend_locks own ON own.id = input.id AND own.host = caller AND own.ticket = input.ticket
        WHERE NOT is_release AND other.position < own.position AND (own.is_exclusive OR other.is_exclusive)
            AND EXISTS (SELECT FROM wend_hosts WHERE address = other.host);
    END IF;
END
$$;
