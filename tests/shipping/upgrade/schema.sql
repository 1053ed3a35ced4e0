-- What a dump shows only by OID or in no fixed order: the extension's dumped tables, and each
-- privilege on its objects. pg_dump takes any privilege that is not an initial one for a user's.
WITH member AS (
    SELECT classid, objid FROM pg_depend
    WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
      AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'segid')
), acl (kind, classid, objid, objsubid, items) AS (
    SELECT 'grant', tableoid, oid, 0, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
    UNION ALL
    SELECT 'grant', tableoid, oid, 0, coalesce(typacl, acldefault('T', typowner)) FROM pg_type
    UNION ALL
    SELECT 'grant', tableoid, oid, 0, coalesce(nspacl, acldefault('n', nspowner)) FROM pg_namespace
    UNION ALL
    SELECT 'grant', tableoid, oid, 0,
           coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner))
    FROM pg_class
    UNION ALL
    SELECT 'grant', 'pg_class'::regclass, attrelid, attnum, attacl FROM pg_attribute
    UNION ALL
    SELECT 'initial privilege', classoid, objoid, objsubid, initprivs FROM pg_init_privs
)
SELECT format('%s: %s %s', pg_describe_object(classid, objid, objsubid), kind, item)
FROM member JOIN acl USING (classid, objid), unnest(items) AS item
UNION ALL
SELECT format('%s: dumped %s', relation::regclass, condition)
FROM pg_extension, unnest(extconfig, extcondition) AS dumped (relation, condition)
WHERE extname = 'segid'
ORDER BY 1;
