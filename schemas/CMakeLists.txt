warpstat_library(warpstat_schemas warpstat_base dep::sqlite)
warpstat_embed(warpstat_schemas schema_sql tables/schema.sql)
warpstat_embed(warpstat_schemas merge_sql store/merge.sql)
