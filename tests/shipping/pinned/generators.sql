-- Rows as a dump of 0.1.0 holds them, so that no nonce or key is left to chance.
INSERT INTO segid.generators
    (name, format, former_formats, reset, fiscal_start_month, time_zone, start, overflow, max_length,
     step, cache, scoped, gapless, scramble_key, usage_role, nonce, created_at)
SELECT name, format, former_formats::text[], reset, fiscal_start_month, time_zone, start, overflow,
       max_length, step, cache, scoped, false, scramble_key, usage_role, nonce, '2026-01-02 03:04:05+00'
FROM (VALUES
    ('scrambled',  'S{seq:6}',           '{}', 'never',   1, 'UTC', 1, 'error', NULL, 32, 1, false, 42,   NULL, 2),
    ('everything', 'Nº {scope}/{FY}/{seq:9}{luhn}', '{"OLD {scope}/{FY}/{seq:9}"}', 'fiscal_year', 4,
     'Asia/Tokyo', 1000, 'error', 40, 50, 5, true, -1234567890123456789, 'postgres', -987654321987654321)
) AS saved (name, format, former_formats, reset, fiscal_start_month, time_zone, start, overflow,
            max_length, step, cache, scoped, scramble_key, usage_role, nonce);
