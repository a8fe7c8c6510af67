"""One schema for a table whose learners differ in their columns or types."""

from collections.abc import Iterable

import pyarrow as pa


def unify_schemas(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Return every column, with its widest type. Types that have no common one become text."""
    types: dict[str, pa.DataType] = {}
    for schema in schemas:
        for name, data_type in zip(schema.names, schema.types, strict=True):
            if (known := types.setdefault(name, data_type)) != data_type:
                types[name] = _widen_type(known, data_type)
    return pa.schema(types)


def get_stored_schema(schema: pa.Schema) -> pa.Schema:
    """Return the types that columns have when read back: dictionaries are decoded."""
    types = (each.value_type if pa.types.is_dictionary(each) else each for each in schema.types)
    types = (pa.string() if pa.types.is_large_string(each) else each for each in types)
    return pa.schema(zip(schema.names, types, strict=True))


def conform_table(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Cast `table` to `schema`. A column that it lacks is null."""
    if table.schema == schema:
        return table
    columns = dict(zip(table.column_names, table.columns, strict=True))
    return pa.table(
        [
            cast_column(columns.get(field.name, pa.nulls(len(table))), field.type)
            for field in schema
        ],
        schema=schema,
    )


def concatenate_tables(tables: Iterable[pa.Table]) -> pa.Table:
    """Concatenate tables whose columns and types may differ."""
    tables = list(tables)
    schema = unify_schemas(table.schema for table in tables)
    return pa.concat_tables(conform_table(table, schema) for table in tables)


def cast_column(column: pa.ChunkedArray, data_type: pa.DataType) -> pa.ChunkedArray:
    """Cast to a wider type, or to text, which Arrow does not do for lists and structs."""
    if pa.types.is_nested(column.type) and data_type == pa.string():
        texts = [None if value is None else str(value) for value in column.to_pylist()]
        return pa.chunked_array([texts], data_type)
    # The safe cast refuses integers above 2**53 in a column that also has floats.
    return column.cast(data_type, safe=False)


def _widen_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    schemas = [get_stored_schema(pa.schema({"column": each})) for each in (first, second)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()
