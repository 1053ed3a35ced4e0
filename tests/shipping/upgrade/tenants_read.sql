-- What tenants.sql stored, and how its IDs read. Later rows do not change the output.
SELECT name, max_value, day_starts, fiscal_start_day, allow_repeats, manage_role, history
FROM segid.generators ORDER BY name;
SELECT name, scope, nonce, format, reset, time_zone, start, max_value, fiscal_start_month, former_formats,
       history
FROM segid.scopes ORDER BY name, scope;
SELECT * FROM code_readings WHERE batch = 0 ORDER BY name, scope, id;
SELECT * FROM findings ORDER BY scope, first, finding;
SELECT * FROM numbered ORDER BY name, tbl::text, col;
-- The tests run the new version at an earlier time.
SELECT at, role, action, name, scope, period, first, last, md5(note) FROM segid.journal
WHERE at >= '2031-05-06 12:00+00' ORDER BY at, action, first;
