-- What orders.sql stored, and how its IDs read. Later rows do not change the output.
SELECT name, format, former_formats, reset, fiscal_start_month, time_zone, start, overflow, max_length,
       step, cache, scoped, gapless, scramble_key, nonce
FROM segid.generators ORDER BY name;
SELECT * FROM readings WHERE batch = 0 ORDER BY name, id;
SELECT created_at, segid.snowflake_parts(twitter), segid.snowflake_parts(js, 'js'),
       segid.snowflake_parts(sonyflake, 'sonyflake'),
       segid.snowflake_parts(own_epoch, 'twitter@2015-01-01')
FROM orders WHERE batch = 0 ORDER BY twitter;

-- The index finds each row.
SET enable_seqscan = off;
SELECT count(*) FROM orders o
WHERE batch = 0 AND js IN (
    SELECT js FROM orders
    WHERE (segid.snowflake_parts(js, 'js')).issued_at = segid.snowflake_time(o.js, 'js') OFFSET 0);
