-- Lists what users can depend on, in a form that is the same on every major version.
WITH member AS (
    SELECT classid, objid FROM pg_depend
    WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
      AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'segid')
), relation AS (
    SELECT c.* FROM member JOIN pg_class c ON classid = 'pg_class'::regclass AND c.oid = objid
), item (text) AS (
    SELECT concat_ws(E'\n    ',
        format('function %s(%s)', p.oid::regproc, pg_get_function_arguments(p.oid)),
        'returns ' || pg_get_function_result(p.oid),
        concat_ws(', ',
            CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END,
            CASE proparallel WHEN 's' THEN 'parallel safe' WHEN 'r' THEN 'parallel restricted' END,
            CASE WHEN proisstrict THEN 'strict' END,
            CASE WHEN prosecdef THEN 'security definer' END,
            CASE WHEN NOT has_function_privilege('public', p.oid, 'EXECUTE') THEN 'not public' END))
    FROM member JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
    UNION ALL
    SELECT concat_ws(E'\n    ',
        (pg_identify_object('pg_class'::regclass, r.oid, 0)).type || ' ' || r.oid::regclass,
        (SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod),
                                     CASE WHEN attnotnull THEN 'not null' END),
                           E'\n    ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 AND relkind <> 'S'),
        (SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = r.oid AND contype = 'p'),
        (SELECT 'dumped' FROM pg_extension WHERE r.oid = ANY (extconfig)))
    FROM relation r
    UNION ALL
    SELECT pg_describe_object(classid, objid, 0) FROM member WHERE classid = 'pg_namespace'::regclass
    UNION ALL
    SELECT format('setting %s %s, default %L, context %s', name, vartype, boot_val || coalesce(unit, ''), context)
    FROM pg_settings WHERE name LIKE 'segid.%'
)
SELECT text FROM item ORDER BY text COLLATE "C";
