\pset format unaligned
\pset tuples_only on
SELECT failure($$ SELECT * FROM eps_selfjoin(NULL, 'x', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin(1::oid, 'x', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few_pkey', 'id', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', NULL, 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x, z', 1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', NULL) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', 'NaN') $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', -1) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', 1, 'minkowski') $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', 1, on_invalid => 'ignore') $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', 1, include_self => NULL) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', 1, parts => 0) $$);
SELECT failure($$ SELECT * FROM eps_selfjoin('few', 'x', 1, part => 2, parts => 2) $$);
SELECT failure($$ SELECT * FROM eps_count('few', 'x', 1, part => -1) $$);
SELECT failure($$ SELECT eps_selfjoin('few', 'x', -1) $$);

-- NULL stands for the default where that is NULL.
SELECT count(*) FROM eps_selfjoin('few', 'x, y', '-0', metric => NULL, id_col => NULL, group_by => NULL);

-- A string after eps is not the metric in every function.
SELECT failure($$ SELECT * FROM eps_cluster('few', 'x, y', 0.05, 'cosine') $$);
SELECT failure($$ SELECT * FROM eps_cluster('few', 'x, y', 0.05, '5') $$);
SELECT failure($$ SELECT * FROM eps_thin('few', 'x, y', 0.05, 'Euclidean') $$);
SELECT failure($$ SELECT * FROM eps_thin('few', 'x, y', 0.05, 'tenant DESC') $$);
SELECT failure($$ SELECT * FROM eps_thin('few', 'x, y', 0.05, id_type => 'uuid') $$);

-- An expression in place of a column. The hint is about letter case only if that is the cause.
SELECT failure(format('SELECT * FROM eps_count(''few'', ''x'', 1, group_by => %L)', list))
FROM unnest(ARRAY['tenant%2', 'tenant % 2', 'doc->>''kind''', 'x-y', 'x||y', 'few.tenant', 'coalesce(tenant, 0)',
	'{tenant is null}', '{Tenant}']) list;
SELECT failure($$ SELECT * FROM eps_thin('few', 'x, y', 1, order_by => 'x + y DESC') $$);
